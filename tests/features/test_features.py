import cv2
import numpy as np
import pytest
from scipy import ndimage

from seenit.errors import LimitError
from seenit.features import patches
from seenit.features.blobs import best_blobs, find_blobs
from seenit.features.enlarging import enlarge
from seenit.features.extract import extract
from seenit.features.geometry import carry_frames, carry_points, is_plausible
from seenit.features.keypoints import Keypoints
from seenit.features.pyramid import FIRST_BLUR, LEVELS, STEPS, Pyramid
from seenit.features.warps import random_view, same_keypoints
from tests.pictures import sample


def grey(name="camera"):
    return np.ascontiguousarray(sample(name)[..., 1])


@pytest.mark.parametrize("shape", [(97, 131), (64, 64), (130, 47)])
def test_every_level_is_the_gaussian_blur_that_it_claims(shape):
    picture = np.ascontiguousarray(grey()[100:, 200:][: shape[0], : shape[1]])
    toned = 255 * ((picture + 8.0) / 263) ** 0.6

    pyramid = Pyramid.of(picture)

    for octave in (0, 1):
        for step in range(LEVELS):
            blur = np.sqrt((FIRST_BLUR * 2 ** (octave + step / STEPS)) ** 2 - 0.25)
            expected = ndimage.gaussian_filter(toned, blur, mode="nearest")[:: 2**octave, :: 2**octave]
            assert np.abs(pyramid.level(octave, step) - expected)[6:-6, 6:-6].max() < 0.6


@pytest.mark.parametrize("scale", [2.5, 4, 9, 15])
def test_a_planted_blob_is_found_at_its_place_and_size(scale):
    y, x = np.mgrid[:240, :320] + 0.5
    picture = 120 + 60 * np.exp(-((x - 150.3) ** 2 + (y - 101.7) ** 2) / (2 * scale**2))

    best = best_blobs(find_blobs(Pyramid.of(picture.round().astype(np.uint8))), 1)[0]

    assert best[:2] == pytest.approx((150.3, 101.7), abs=0.1 * scale)
    assert best[2] == pytest.approx(scale, rel=0.15)


def slow_descriptor(level, x, y, scale, angle):
    """The descriptor as its docstrings define it, for a patch on one level of the first octave."""
    v, u = (np.mgrid[:18, :18] - 8.5) * 1.2 * scale
    at = y + u * np.sin(angle) + v * np.cos(angle), x + u * np.cos(angle) - v * np.sin(angle)
    patch = ndimage.map_coordinates(level.astype(float), np.array(at) - 0.5, order=1, mode="nearest")
    gx, gy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    length, turn = np.hypot(gx, gy) / np.sqrt(abs(gx) + abs(gy) + 1), np.arctan2(gy, gx)
    away = np.abs((turn[..., None] - np.arange(8) * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi)
    bins = length[..., None] * np.sqrt(2) * np.sin(np.maximum(np.pi / 4 - away, 0))
    cells = np.einsum("ar,bc,rcd->abd", patches._POOLING, patches._POOLING, bins).ravel()
    return np.sqrt(cells / cells.sum())


def test_descriptors_equal_a_slow_reference_even_over_the_edge():
    pyramid, rng = Pyramid.of(grey("astronaut")), np.random.default_rng(0)
    keypoints = Keypoints.of(rng.uniform(0, 300, (37, 2)), np.full(37, 2.1), rng.uniform(0, 6.3, 37))

    descriptors = patches.describe_patches(pyramid, patches.frames_of(keypoints))

    expected = [slow_descriptor(pyramid.level(0, 1), *row) for row in keypoints.table]
    assert np.abs(descriptors - expected).max() < 2e-3


def test_features_turn_with_the_picture():
    picture = np.ascontiguousarray(grey()[:481, :481])  # an odd side keeps every octave's grid symmetric
    upright, turned = extract(picture), extract(np.ascontiguousarray(np.rot90(picture, -1)))

    rows, others = same_keypoints(
        upright.keypoints, turned.keypoints, np.array([[0, -1, 481], [1, 0, 0], [0, 0, 1.0]])
    )

    assert len(rows) > 850
    assert np.median((upright.descriptors[rows] * turned.descriptors[others]).sum(1)) > 0.999


def test_mirroring_permutes_the_descriptor():
    picture = np.ascontiguousarray(grey()[:, :481])
    features = extract(picture, count=50)
    x, y, scale, angle = features.keypoints.table.T

    frames = patches.frames_of(Keypoints.of(np.c_[481 - x, y], scale, np.pi - angle))
    mirrored = patches.describe_patches(Pyramid.of(picture[:, ::-1]), frames)

    assert np.abs(mirrored - features.descriptors[:, patches.MIRROR]).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_features_survive_another_view(seed):
    view, view_from_picture = random_view(grey("astronaut"), np.random.default_rng(seed))
    first, second = extract(grey("astronaut")), extract(view)

    rows, others = same_keypoints(first.keypoints, second.keypoints, view_from_picture)

    assert len(rows) > 120
    assert np.mean((first.descriptors[rows] @ second.descriptors.T).argmax(1) == others) > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 640), (640, 3), (8, 8), (17, 33), (480, 640)])
def test_any_shape_gives_finite_features_inside_the_picture(shape):
    features = extract(np.random.default_rng(0).integers(0, 256, shape, np.uint8))

    assert np.isfinite(features.descriptors).all()
    assert ((features.keypoints.xy >= 0) & (features.keypoints.xy <= shape[::-1])).all()


def test_a_flat_picture_has_no_features():
    assert extract(np.full((480, 640), 90, np.uint8)).descriptors.shape == (0, 128)


def test_features_are_placed_in_the_full_picture_and_kept_out_of_a_mask():
    mask = cv2.circle(np.zeros((512, 512), np.uint8), (256, 256), 150, 255, -1)

    features = extract(grey(), region=(1000, 500, 2048, 2048), mask=mask)

    assert 550 < np.linalg.norm(features.keypoints.xy - (2024, 1524), axis=1).max() < 605


def test_a_picture_too_large_to_index_exactly_is_refused():
    with pytest.raises(LimitError):
        Pyramid.of(np.zeros((2000, 2000), np.uint8))


def test_frames_follow_a_homography_to_first_order():
    homography = np.array([[1.1, 0.2, 30], [-0.1, 0.8, 5], [4e-4, -2e-4, 1]])
    frames = np.array([[200, 100, 0.06, 0.02, -0.02, 0.06]], np.float32)

    carried = carry_frames(frames, homography)[0]

    centre, *tips = carry_points(
        frames[0, :2] + np.array([[0, 0], frames[0, 2:4], frames[0, 4:]]), homography
    )
    assert carried == pytest.approx(np.r_[centre, tips[0] - centre, tips[1] - centre], abs=1e-4)
    assert is_plausible(homography, frames[:, :2])
    assert not is_plausible(np.diag([-1.0, 1, 1]), frames[:, :2])
    assert not is_plausible(np.diag([0.1, 1, 1]), frames[:, :2])


@pytest.mark.parametrize(
    ("shape", "size"), [((90, 133), (399, 270)), ((301, 17), (23, 400)), ((1, 2), (6, 3))]
)
def test_enlarging_is_bicubic(shape, size):
    small = np.random.default_rng(0).integers(0, 256, shape, np.uint8)

    errors = np.abs(enlarge(small, size).astype(int) - cv2.resize(small, size, interpolation=cv2.INTER_CUBIC))

    assert errors.max() <= 1


def test_a_patch_is_described_alike_among_any_others():
    features, order = extract(grey(), count=200), np.random.default_rng(0).permutation(200)[:77]
    frames = patches.frames_of(features.keypoints)

    assert np.array_equal(
        patches.describe_patches(features.pyramid, frames[order]), features.descriptors[order]
    )
    assert np.array_equal(
        patches.orient(features.pyramid, frames[order]), patches.orient(features.pyramid, frames)[order]
    )


def test_features_chosen_for_storing_are_of_middling_size_and_off_the_edge():
    picture = grey("astronaut")
    best, stored = (extract(picture, count=300, to_store=each).keypoints for each in (False, True))

    def at_the_edge(keypoints):
        return np.sum(np.minimum(keypoints.xy, len(picture) - keypoints.xy).min(1) < 4 * keypoints.scale)

    assert len(stored) == 300 and at_the_edge(stored) < at_the_edge(best) / 2
    assert np.log(stored.scale).std() < np.log(best.scale).std()
