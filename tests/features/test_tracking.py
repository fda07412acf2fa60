import cv2
import numpy as np
import pytest

from seenit.features.flow import flow_pyramid, follow_points
from seenit.features.geometry import carry_points, corners_of
from seenit.features.keypoints import Keypoints
from seenit.features.pose import pose_of
from seenit.features.surfaces import fit_surface, inverted, product, through_corners
from seenit.features.tracking import Flow

SIZE = 640, 480


def texture(seed, shape=(240, 320)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 2)
    coarse = cv2.GaussianBlur(noise, (0, 0), 6)
    return (110 + 20 * noise / noise.std() + 20 * coarse / coarse.std()).clip(0, 230).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
def test_flow_finds_a_planted_shift_in_spite_of_a_change_of_exposure(seed):
    rng, grey = np.random.default_rng(seed), texture(seed)
    shift, xy = rng.uniform(-14, 14, 2), rng.uniform((40, 40), (280, 200), (60, 2)).astype(np.float32)
    later = cv2.warpAffine(grey, np.c_[np.eye(2), shift], (320, 240), borderMode=cv2.BORDER_REFLECT) + 12
    after, found = follow_points(*(flow_pyramid(each, (0.0, 0.0), 1.0, 320) for each in (grey, later)), xy)
    assert found.mean() > 0.9
    assert np.abs(after - xy - shift)[found].mean() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3), (23, 65)])
def test_flow_stays_inside_any_frame_and_loses_points_outside(shape):
    pyramid = flow_pyramid(np.zeros(shape, np.uint8), (0.0, 0.0), 1.0, 320)
    xy = np.array([(0, 0), shape[::-1], (-5, 1), (1e9, 1), (np.nan, 0)], np.float32)
    after, found = follow_points(pyramid, pyramid, xy)
    assert not found.any()
    assert np.array_equal(after, xy, equal_nan=True)


@pytest.mark.parametrize("seed", range(6))
def test_a_surface_is_fitted_among_points_that_go_their_own_way(seed):
    rng, box = np.random.default_rng(seed), corners_of((100, 80, 300, 260))
    truth = product(through_corners(box + rng.normal(0, 4, (4, 2)) + 20), inverted(through_corners(box)))
    before = rng.uniform(box[0], box[2], (48, 2)).astype(np.float32)
    after = carry_points(before, truth).astype(np.float32, order="C")
    after[:14] += rng.choice([-1, 1], (14, 2)) * rng.uniform(10, 30, (14, 2))
    fitted, following = fit_surface(before, after, np.ones(48, bool), 2.0, 1.0)
    assert following.tolist() == [False] * 14 + [True] * 34
    assert carry_points(box, fitted) == pytest.approx(carry_points(box, truth), abs=0.6)


def test_keypoints_turn_and_grow_with_the_scene():
    before = np.random.default_rng(0).uniform(0, 200, (20, 2)).astype(np.float32)
    after = (before.view(np.complex64) * np.complex64(1.1 * np.exp(0.2j))).view(np.float32)
    carried = Flow(before, after, np.ones(20, bool), 1.0).carry(
        Keypoints.of(before, np.ones(20), np.zeros(20))
    )
    assert carried.table[0, 2:] == pytest.approx((1.1, 0.2), abs=1e-3)


def filmed(turn, place, tall=1.4, fov=65.0):
    """Return a pose and the outline that it gives."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], place
    points = corners_of((-0.5, -tall / 2, 1, tall)) @ pose[:3, :2].T + place
    return pose, points[:, :2] / points[:, 2:] * 320 / np.tan(np.radians(fov / 2)) + (320, 240)


@pytest.mark.parametrize("seed", range(12))
def test_a_pose_is_recovered_from_its_outline(seed):
    rng = np.random.default_rng(seed)
    fov, place = rng.uniform(40, 90), (*rng.uniform(-0.4, 0.4, 2), rng.uniform(1.5, 6))
    truth, outline = filmed((*rng.uniform(-0.7, 0.7, 2), rng.uniform(-2, 2)), place, fov=fov)
    assert pose_of(outline, 1.4, SIZE, fov, None) == pytest.approx(truth, abs=5e-3)


def test_no_flat_thing_is_mirrored_sheared_or_a_point():
    _, outline = filmed((0.2, 0.1, 0), (0, 0, 2))
    for impossible in (outline[[1, 0, 3, 2]], outline * (2.2, 1) - (380, 0), outline * 0):
        assert pose_of(np.ascontiguousarray(impossible), 1.4, SIZE, 65.0, None) is None


def test_the_last_pose_steadies_a_small_thing():
    rng, (_, outline) = np.random.default_rng(0), filmed((0.1, 0.1, 0), (0, 0, 7))
    alone, steadied = [], [None]
    for _ in range(40):
        noisy = outline + rng.normal(0, 0.2, (4, 2))
        alone.append(pose_of(noisy, 1.4, SIZE, 65.0, None))
        steadied.append(pose_of(noisy, 1.4, SIZE, 65.0, steadied[-1]))
    shakes = [np.diff(np.array(poses)[:, :3, 2], axis=0).std() for poses in (alone, steadied[1:])]
    assert shakes[1] < shakes[0] / 10
