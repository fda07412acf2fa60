import copy
from dataclasses import asdict, replace

import numpy as np
import pytest

import seenit
from seenit import Selection, Track, TrackQuery


@pytest.fixture
def stored(tracks, crowd):
    tracks.add_arrays("crowd", crowd)
    return tracks


def moved(tracks, scale=(1, 1, 1), shift=(0, 0, 0)):
    return TrackQuery([Track(each.object, each.samples * scale + shift, each.camera) for each in tracks])


def line(name, start, end, seconds, hertz=10, start_s=0.0):
    times = np.linspace(0, seconds, round(seconds * hertz) + 1)
    return Track(name, np.column_stack([start_s + times, np.linspace(start, end, len(times))]))


def found(result):
    return [next(iter(hit.objects.values())) for hit in result.hits]


@pytest.mark.parametrize(("people", "cameras"), [([4], "b"), ([4], "abc"), ([5, 2], "a"), ([2, 3, 6], "abc")])
def test_any_part_of_a_recording_finds_itself(stored, cut, people, cameras):
    hit = stored.search(moved(cut(people, cameras, 11.3, 16), shift=(777, 0, 0))).hits[0]

    assert hit.objects == {f"q{person}": str(person) for person in people}
    assert hit.cameras == {camera: camera for camera in cameras}
    assert (hit.source, hit.start_s, hit.end_s, hit.distance) == (
        "crowd",
        11.3,
        16,
        pytest.approx(0, abs=1e-3),
    )


def test_the_order_of_objects_changes_no_distance(stored, crowd, cut):
    query = cut([2, 3, 6], "ab", 11, 13)
    before = [hit.distance for hit in stored.search(TrackQuery(query), unverified=True).hits]
    stored.add_arrays("crowd", [replace(track, object=str(99 - int(track.object))) for track in crowd])

    assert [
        hit.distance for hit in stored.search(TrackQuery(query[::-1]), unverified=True).hits
    ] == pytest.approx(before, abs=1e-3)


def test_cameras_may_be_unnamed_or_wrongly_named(stored, cut):
    def renamed(names):
        return TrackQuery([replace(track, camera=names[track.camera]) for track in cut([2, 4], "bc", 8, 12)])

    swapped = renamed({"b": "c", "c": "b"})

    assert stored.search(renamed({"b": "left", "c": "right"})).hits[0].cameras == {"left": "b", "right": "c"}
    assert not stored.search(swapped)
    assert stored.search(swapped, any_camera=True).hits[0].cameras == {"c": "b", "b": "c"}


def test_a_query_may_start_between_samples_and_have_gaps(stored, cut):
    (track,) = cut([4], "a", 8, 20)
    halfway = (track.samples[1:] + track.samples[:-1]) / 2

    hit = stored.search(TrackQuery([Track("q", np.delete(halfway, range(30, 90), axis=0))])).hits[0]

    assert (hit.objects, hit.start_s) == ({"q": "4"}, 8.05)
    assert hit.distance < 0.01


def test_an_object_may_leave_for_long_and_come_back(tracks):
    visits = [line(1, (0, 0), (90, 0), 3, start_s=50), line(1, (90, 40), (0, 70), 3, start_s=400)]
    track = Track(1, np.concatenate([visit.samples for visit in visits]))
    tracks.add_arrays("door", [track])

    assert [hit.start_s for hit in tracks.search(TrackQuery([track])).hits] == [50]
    assert not tracks.search(TrackQuery.sketch([(90, 0), (90, 40)]), max_distance=3)  # nobody saw it cross


def test_ignoring_position_keeps_the_formation(tracks):
    apart = [line(1, (0, 0), (100, 0), 5), line(2, (0, 200), (100, 200), 5)]
    abreast = [line(3, (0, 500), (100, 500), 5, start_s=60), line(4, (0, 520), (100, 520), 5, start_s=60)]
    tracks.add_arrays("pairs", apart + abreast)
    query = moved(abreast, shift=(0, 30, -400))

    assert tracks.search(query, unverified=True).hits[0].objects == {"3": "1", "4": "2"}
    for ignore_speed in (False, True):
        first, second = tracks.search(
            query, ignore_position=True, ignore_speed=ignore_speed, unverified=True
        ).hits
        assert first.objects == {"3": "3", "4": "4"}
        assert (first.distance, second.distance) == pytest.approx((0, 90), abs=0.5)


@pytest.mark.parametrize("independent", [False, True])
def test_speed_and_direction_count_unless_ignored(tracks, independent):
    lines = [
        line("slow", (0, 0), (200, 0), 20),
        line("fast", (0, 1), (200, 1), 4),
        line("back", (200, 0.5), (0, 0.5), 4),
    ]
    tracks.add_arrays("lane", lines, independent=independent)
    query = TrackQuery([line("q", (0, 0), (200, 0), 4)])

    assert found(tracks.search(query, max_distance=2)) == ["fast"]
    assert found(tracks.search(query, ignore_speed=True)) == ["slow", "fast"]
    assert found(tracks.search(query, ignore_direction=True, max_distance=2)) == ["back", "fast"]


def test_a_journey_is_found_despite_a_stop_and_by_a_piece(tracks):
    stopped = Track("stopped", [[0, 0, 0], [2, 100, 0], [30, 100, 0], [32, 100, 100]])
    tracks.add_arrays("junction", [stopped, line("straight", (0, 0), (200, 0), 4)], independent=True)

    turn = tracks.search(TrackQuery([Track("q", [[0, 0, 0], [2, 100, 0], [4, 100, 100]])])).hits[0]
    piece = tracks.search(TrackQuery([line("q", (120, 0), (180, 0), 1.2)])).hits[0]

    assert (turn.objects, turn.warped) == ({"q": "stopped"}, True)
    assert (piece.objects, piece.start_s) == ({"q": "straight"}, pytest.approx(2.4, abs=0.1))


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize(("stored_every", "asked_every"), [(1, 10), (10, 1)])
def test_one_route_at_10_hz_and_at_1_hz(tracks, crowd, independent, stored_every, asked_every):
    logs = [Track(track.object, track.samples[::stored_every]) for track in crowd if track.camera == "a"]
    tracks.add_arrays("logs", logs, independent=independent)
    route = next(track for track in crowd if (track.object, track.camera) == ("5", "a"))

    first, second = tracks.search(
        TrackQuery([Track("q", route.samples[4:191:asked_every])]), top=2, unverified=True
    ).hits

    assert (first.objects, first.start_s) == ({"q": "5"}, pytest.approx(7.9, abs=0.11))
    assert first.distance < 0.05 * second.distance


def test_sketched_paths_must_happen_together(tracks):
    east, south = ((0, 50), (100, 50)), ((50, 0), (50, 100))
    alone = [line(1, *east, 5), line(2, *south, 5, start_s=30)]
    tracks.add_arrays(
        "square", [*alone, line(3, (0, 53), (100, 53), 8, start_s=60), line(4, *south, 3, start_s=62)]
    )

    (hit,) = tracks.search(TrackQuery.sketch(east, south)).hits

    assert (hit.objects, hit.start_s, hit.end_s) == ({"1": "3", "2": "4"}, 60, 68)


def test_every_lap_is_a_hit(tracks):
    times = np.arange(600) / 10
    lap = np.column_stack([times, 100 * np.cos(times * np.pi / 10), 100 * np.sin(times * np.pi / 10)])
    tracks.add_arrays("oval", [Track(1, lap)])

    for query in (TrackQuery([Track("q", lap[50:100])]), TrackQuery.sketch(lap[50:100, 1:])):
        starts = [hit.start_s for hit in tracks.search(query, max_distance=2).hits]
        assert sorted(starts) == pytest.approx([5, 25, 45], abs=0.1)


def test_stored_tracks_find_the_other_times(stored, cut):
    again = moved(cut([2, 3], "a", 8, 12), shift=(100, 1, 0))
    stored.add_arrays("next day", again.tracks)

    first, second = stored.search(Selection("crowd", [2, 3], ["a"], 8, 12), top=2, unverified=True).hits

    assert (first.source, first.objects, first.start_s) == ("next day", {"2": "q2", "3": "q3"}, 100)
    assert second.distance > 10
    assert stored.search(first.selection(), recordings=[1]).hits[0].start_s == 8


def test_frame_sizes_bridge_resolutions(tracks, crowd, cut, csv_of, tmp_path):
    tracks.add_arrays("hd", crowd, frame_size=(1920, 1080))
    small = moved(cut([3], "a", 8, 12), scale=(1, 1 / 3, 1 / 3), shift=(0, 0, 0.5))

    hit = tracks.search(csv_of(tmp_path / "small.csv", small.tracks), frame_size=(640, 360)).hits[0]

    assert (hit.objects, hit.distance) == ({"q3": "3"}, pytest.approx(0.45, abs=0.05))


def test_distances_on_the_globe_are_metres(stored):
    street = line("run", (18.06, 60.0), (18.08, 60.0), 300, hertz=1, start_s=1.7e9)
    stored.add_arrays("map", [street], geographic=True)

    (hit,) = stored.search(TrackQuery.sketch([(18.065, 60.0001), (18.07, 60.0001)], geographic=True)).hits

    assert (hit.distance, hit.start_s - 1.7e9) == pytest.approx((11.12, 75), abs=0.05)


@pytest.mark.parametrize(("start", "end"), [(179.995, -179.995), (-179.998, -179.992), (179.992, 179.998)])
def test_a_track_runs_on_across_the_180th_meridian(tracks, start, end):
    ferry = line("ferry", (179.99, -17.0), (180.01, -17.0), 300, hertz=1)
    ferry.samples[:, 1] = (ferry.samples[:, 1] + 180) % 360 - 180
    tracks.add_arrays("map", [ferry, line("bus", (-0.01, 51.5), (0.01, 51.5), 300, hertz=1)], geographic=True)

    hit = tracks.search(TrackQuery.sketch([(start, -17.0001), (end, -17.0001)], geographic=True)).hits[0]

    assert (hit.objects["1"], hit.distance) == ("ferry", pytest.approx(11.1, abs=0.5))
    assert hit.start_s == pytest.approx((start - 179.99) % 360 * 15_000, abs=1)
    bus = tracks.search(TrackQuery.sketch([(0.002, 51.5), (0.008, 51.5)], geographic=True)).hits[0]
    assert (bus.objects["1"], bus.distance) == ("bus", pytest.approx(0, abs=1))


def test_odd_tracks_do_no_harm(tracks):
    assert not tracks.search(TrackQuery([line(1, (0, 0), (9, 9), 1)]))
    wild = Track("wild", [[0, 0, 0], [1e-3, 4e10, 0], [2e-3, 0, 1], [9e9, 1, 1]])
    odd = [Track("dot", [[5, 7, 7]]), line("still", (3, 3), (3, 3), 2), wild]
    tracks.add_arrays("odd", odd)

    for track in odd:
        assert found(tracks.search(TrackQuery([track])))[0] == track.object
        assert all(
            np.isfinite(hit.distance) for hit in tracks.search(TrackQuery([track]), ignore_speed=True).hits
        )


def test_queries_past_the_limits_are_refused(tracks):
    with pytest.raises(seenit.LimitError, match="65 objects"):
        TrackQuery([line(number, (0, 0), (1, 1), 1) for number in range(65)])
    cameras = [replace(line(1, (0, 0), (1, 1), 1), camera=str(number)) for number in range(12)]
    tracks.add_arrays("many", cameras)
    assert tracks.search(TrackQuery(cameras))
    with pytest.raises(seenit.LimitError, match="unnamed cameras"):
        tracks.search(TrackQuery(cameras), any_camera=True)


def test_a_hit_is_whole_however_it_is_first_read(stored, cut):
    def hit():
        return stored.search(moved(cut([5, 2], "ab", 11.3, 16))).hits[0]

    fields = asdict(hit())
    assert fields["cameras"] == {"a": "a", "b": "b"}
    assert {(pair["query_object"], pair["object"]) for pair in fields["pairs"]} == {("q5", "5"), ("q2", "2")}
    assert asdict(copy.deepcopy(hit())) == asdict(replace(hit())) == fields
    edited = hit()
    edited.pairs.clear()
    assert edited.pairs == [] and edited != hit()
