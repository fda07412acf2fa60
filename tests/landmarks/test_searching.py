"""Whole conversations, with a folder and with a server."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image

import seenit
from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.landmarks import doubt, partition
from seenit.landmarks import local as local_landmarks
from seenit.records.results import Hit, Result
from tests.landmarks.town import CENTRE, at, put_up, shot, street

STRANGER = 99


@pytest.fixture
def town(local):
    """Two streets of four buildings, 5 km apart."""
    put_up(local, street(range(4)) | street(range(4, 8), east_m=5000))
    local.landmarks.build()
    return local


def named(result):
    return result.hits[0].label if result else None


def test_a_few_bytes_name_a_building_and_a_stranger_is_refused(town, db):
    first, again = (db.landmarks.search(shot(2, 5), at(40, 90)) for _ in range(2))
    assert named(first) == named(again) == "house 2"
    assert first.sent_bytes < 170
    assert first.position == pytest.approx(at(60))
    assert first.code_bits <= 16
    assert 8 * first.fetched_bytes == first.codebook_bits <= 64_000
    assert (again.fetched_bytes, again.position_bits, again.sent_bytes) == (0, 0, first.sent_bytes - 9)

    stranger = db.landmarks.search(shot(STRANGER, 5), CENTRE)
    assert (stranger.verdict, stranger.step, stranger.position) == ("none", "features", None)
    far = db.landmarks.search(shot(2, 5), at(2500))
    assert (far.verdict, far.region, far.sent_bytes) == ("none", None, 9)
    assert [(region.photos, region.landmarks) for region in db.landmarks.regions()] == [(8, 4)] * 2
    assert sorted(spot.items for spot in db.landmarks.spots((47.9, 10.9, 48.1, 11.01))) == [2] * 4


def test_the_published_form_ranks_from_one_code(town):
    for building in range(4):
        result = town.landmarks.search(shot(building, 5), CENTRE, codebook="words", escalate=False, bits=48)
        assert (result.verdict, named(result)) == ("likely", f"house {building}")
        assert len(result.hits) == 8
        assert result.code_bits <= 48
        assert result.codebook_bits <= 1500
    for form in ("words", "pools"):
        assert not town.landmarks.search(
            np.zeros((240, 320), np.uint8), CENTRE, codebook=form, escalate=False
        )


def test_doubt_ends_in_a_verified_match(town):
    """Words depend on which way is up, and features do not."""
    result = town.landmarks.search(np.rot90(shot(1, 5)).copy(), CENTRE)
    assert (result.verdict, named(result), result.step) == ("match", "house 1", "features")
    assert town.landmarks.search(shot(1, 5), CENTRE, codebook_bits=6000).codebook_bits == 6000


def test_a_picture_confirms_what_features_could_not_and_outlines_the_full_photo(town, db, monkeypatch):
    monkeypatch.setattr(doubt, "verdict_on", lambda *_: Result("none", 0.0))
    photo = np.rot90(shot(1, 5)).repeat(3, 0).repeat(3, 1)
    result, full = db.landmarks.search(photo, CENTRE, picture=True), db.search(photo)
    assert (result.verdict, named(result), result.step) == ("match", "house 1", "picture")
    assert result.sent_bytes < 5300
    outlines = {hit.id: hit.outline for hit in full.hits}
    assert np.abs(np.subtract(result.hits[0].outline, outlines[result.hits[0].id])).max() < 20
    private = db.landmarks.search(photo, CENTRE)
    assert (private.verdict, private.step) == ("none", "features")
    assert private.sent_bytes < 1200


@pytest.mark.parametrize(("confidence", "pictures"), [(0.001, 1), (0.2, 2)])
def test_a_sharper_picture_is_asked_for_once_and_only_after_a_near_miss(town, confidence, pictures):
    asked = []
    town.landmarks._recognise = lambda query, request: asked.append(query) or Result("none", confidence)
    assert not town.landmarks.search(shot(STRANGER, 5), CENTRE, picture=True)
    assert [query.pyramid is not None for query in asked] == [False] * 4 + [True] * pictures


def test_a_building_over_a_border_and_the_meridian_is_found(local):
    fiji = (-16.8, 180.0)
    put_up(local, street(range(4), -150, fiji) | street(range(4, 8), 50, fiji))
    assert local.landmarks.build(region_size=5).regions == 2
    result = local.landmarks.search(shot(4, 5), at(-45, origin=fiji))
    assert named(result) == "house 4"
    assert result.position == pytest.approx(at(50, origin=fiji))
    assert sum(spot.items for spot in local.landmarks.spots((-17, 179.9, -16, -179.9))) == 16


def test_without_labels_the_photos_group_themselves(local):
    put_up(local, street(range(5)), labelled=False)
    local.landmarks.build()
    assert [region.landmarks for region in local.landmarks.regions()] == [5]
    hits = local.landmarks.search(shot(3, 5), CENTRE, escalate=False, top=2).hits
    assert {hit.source for hit in hits} == {"3-0", "3-1"}
    assert local.landmarks.search(shot(3, 5), CENTRE).hits[0].source in ("3-0", "3-1")


def test_a_lone_landmark_is_always_verified(local):
    put_up(local, street([0]))
    local.landmarks.build()
    assert named(local.landmarks.search(shot(0, 5), CENTRE)) == "house 0"
    assert not local.landmarks.search(shot(STRANGER, 5), CENTRE)


def test_blank_photos_and_a_crowded_spot_are_learned_without_harm(local, monkeypatch):
    monkeypatch.setattr(partition, "DISTRICT_PHOTOS", 6)
    local.add(np.zeros((240, 320), np.uint8), position=at(9000))
    put_up(local, dict.fromkeys(range(8), CENTRE))
    assert local.landmarks.build().regions == 2
    assert not local.landmarks.search(shot(0, 5), at(9000))
    for building in range(8):  # the codebook knows six of them
        assert named(local.landmarks.search(shot(building, 5), CENTRE)) == f"house {building}"


def test_only_touched_regions_are_learned_again(town):
    def kept():
        before = {region.id for region in town.landmarks.regions()}
        learned = town.landmarks.build().learned
        return learned, len(before & {region.id for region in town.landmarks.regions()})

    assert kept() == (0, 2)
    put_up(town, {8: at(150)})
    assert kept() == (1, 1)
    town.remove("house 5")
    assert kept() == (1, 1)
    town.edit(1, metadata={"built": 1900})
    assert kept() == (0, 2)
    for item in town.list(where={"label": "house 0"}):
        town.edit(item.id, label="town hall")
    assert kept() == (1, 1)
    town.remove("house 4", "house 6", "house 7")
    assert kept() == (0, 1)
    assert town.landmarks.build(afresh=True).regions == 1


def test_a_stale_codebook_is_replaced_and_never_misread(town, db):
    old = db.landmarks.search(shot(3, 5), CENTRE)
    town.remove("house 0")
    put_up(town, {8: at(10)})
    new = db.landmarks.search(shot(3, 5), CENTRE)
    assert named(new) == "house 3"
    assert new.region != old.region
    assert new.fetched_bytes > 0
    assert named(db.landmarks.search(shot(8, 5), CENTRE)) == "house 8"
    assert not db.landmarks.search(shot(0, 5), CENTRE)


def test_until_a_large_change_is_built_queries_near_it_are_verified(town, monkeypatch):
    monkeypatch.setattr(local_landmarks, "_QUICK_PHOTOS", 0)
    town.remove("house 0")
    put_up(town, {8: at(10), 9: at(20_000)})
    assert not town.landmarks.search(shot(0, 5), CENTRE)
    for building, position in ((8, CENTRE), (9, at(20_000))):
        result = town.landmarks.search(shot(building, 5), position)
        assert (named(result), result.outdated) == (f"house {building}", True)
    assert named(town.landmarks.search(shot(5, 5), at(5000))) == "house 5"


def test_an_interrupted_build_resumes_and_edits_during_it_are_noticed(local):
    put_up(local, street(range(3)) | street(range(4, 7), east_m=5000))

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        local.landmarks.build(progress=interrupt)
    assert local.landmarks.build().learned == 1
    local.landmarks.build(afresh=True, progress=lambda *_: [local.edit(n, label="new") for n in (1, 7)])
    assert all(region.outdated for region in local.landmarks.regions())


def test_a_damaged_codebook_is_refused_and_repaired(town):
    with town.database.write() as connection:
        connection.execute("UPDATE landmark_codebooks SET pools = zeroblob(length(pools))")
    with pytest.raises(CollectionError, match="damaged"):
        town.landmarks.search(shot(1, 5), CENTRE)
    assert town.check().repairs
    assert named(town.landmarks.search(shot(1, 5), CENTRE)) == "house 1"


def test_a_position_comes_from_exif_unless_given(town):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (48.0, 0.0, 0.0), 3: "E", 4: (11.0, 0.0, 0.0)}
    Image.fromarray(shot(1, 5)).save(file, "JPEG", exif=exif)
    assert named(town.landmarks.search(file.getvalue())) == "house 1"
    assert not town.landmarks.search(file.getvalue(), (0, 0))
    with pytest.raises(InputError, match="has no position"):
        town.landmarks.search(shot(1, 5))


def test_mistakes_are_explained(local, db):
    with pytest.raises(InputError, match="No photo has a position"):
        db.landmarks.build()
    put_up(local, street([0]))
    with pytest.raises(NotFoundError, match="landmarks build"):
        db.landmarks.search(shot(0, 5), CENTRE)
    assert db.landmarks.build().regions == 1
    for call in (
        lambda: db.landmarks.search(shot(0, 5), CENTRE, bits=4),
        lambda: db.landmarks.search(shot(0, 5), CENTRE, codebook_bits=256),
        lambda: db.landmarks.build(region_size=0),
        lambda: db.landmarks.exchange(b"nonsense"),
        lambda: db.landmarks.spots((10, 0, 5, 0)),
    ):
        with pytest.raises(InputError):
            call()
    with pytest.raises(NotFoundError, match="stale"):
        db.landmarks.codebook(1, "words")


def test_any_search_says_where_it_was_taken(town, db):
    result = db.search(shot(6, 5))
    query, *hits = seenit.to_geojson(result)["features"]
    assert result.position == pytest.approx(at(5060))
    assert query["geometry"] == {"type": "Point", "coordinates": list(result.position[::-1])}
    assert [hit["properties"]["label"] for hit in hits] == ["house 6"] * 2


def test_the_estimate_spans_the_meridian_and_ignores_what_is_far_or_unverified():
    placed = [((0, 179.999), True), ((0, -179.999), True), ((5, 5), True), ((0, 179.998), False)]
    hits = tuple(Hit(1, None, None, position=where, verified=verified, score=9) for where, verified in placed)
    result = Result("match", 1, hits)
    assert (result.position[0], abs(result.position[1])) == (0, 180)
    assert result.position_spread_m == pytest.approx(111.2)
    assert Result("none", 0, hits[3:]).position is None
