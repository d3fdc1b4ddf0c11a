"""What real drivers send, and how lidars are mounted."""

import logging

import numpy as np
import pytest
from driver_forms import FORMS, INF, NAN, rewritten
from scenes import AHEAD, BEHIND, LEFT, RIGHT, Observer, box_ranges, box_scan, labels_of, link, tour

from lidar_scene_elm.base.errors import MAX_BEAMS
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.writer import to_message
from lidar_scene_elm.scan.messages import StaticTransform, scan_of
from lidar_scene_elm.scan.ring import BEARINGS, FAR
from lidar_scene_elm.scan.sweep import View

BOX = box_ranges(BEARINGS)

# First angle, step, beams, "no return", range_min, range_max.
DRIVERS = {
    "rplidar": (-180, 0.5, 720, INF, 0.15, 12),
    "rplidar without angle compensation": (-178.6, 0.83, 429, INF, 0.05, 12),
    "lds01": (0, 1, 360, 0, 0.12, 3.5),
    "lds02": (1.3, 1.66, 215, NAN, 0, 100),
    "ld06": (0, 0.8, 451, NAN, 0.02, 25),
    "ydlidar": (-180, 0.72, 501, 0, 0.01, 64),
    "urg": (-120, 0.3516, 683, NAN, 0.02, 5.6),
    "urg error codes": (-120, 0.3516, 683, 0.007, 0.02, 5.6),
    "sick": (-135, 0.5, 541, 0.001, 0, 100),
    "sick with a negative step": (95, -0.5, 381, 0, 0, 100),
    "pointcloud_to_laserscan": (-180, 0.5, 719, INF, 0, INF),
    "pointcloud_to_laserscan without inf": (-180, 0.5, 719, 21, 0, 20),
    "too close": (-180, 1, 360, -INF, 0.1, 12),
    "negative range_min": (-180, 1, 360, 0, -1, 12),
    "limits never set": (-180, 1, 360, 0, 0, 0),
}


def ring_of(scan, *links, **settings):
    observer = Observer(LidarSettings(**settings))
    for each in links:
        observer.add(each)
    return observer.observe(scan).ring


def assert_walls(ring):
    np.testing.assert_allclose(ring[[0, 90, 180, 270]], [RIGHT, AHEAD, LEFT, BEHIND], atol=0.01)


@pytest.mark.parametrize("driver", DRIVERS)
def test_every_driver_gives_the_same_vector(driver):
    start, step, beams, nothing, nearest, farthest = DRIVERS[driver]
    scan = box_scan(start, step, beams)._replace(range_min=nearest, range_max=farthest)
    scan.ranges[5::17] = nothing
    near = BOX[:181] < 3.3  # within every lidar's reach
    np.testing.assert_allclose(ring_of(scan)[:181][near], BOX[:181][near], rtol=0.04)


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_open_corridor_is_far_and_not_a_wall(driver):
    start, step, beams, nothing, nearest, farthest = DRIVERS[driver]
    scan = box_scan(start, step, beams)._replace(range_min=nearest, range_max=farthest)
    scan.ranges[np.cos(np.radians(start + step * np.arange(beams))) > 0.96] = nothing
    assert (ring_of(scan)[80:101] == FAR).all()


@pytest.mark.parametrize(
    "scan, cause",
    [
        (box_scan(-29, 58 / 640, 640), "too narrow: 58 degrees"),
        (box_scan()._replace(ranges=np.full(360, INF)), "dead"),
        (box_scan()._replace(ranges=np.empty(0)), "no beams"),
        (box_scan()._replace(angle_increment=0.0), "angle_increment"),
        (box_scan()._replace(angle_increment=1.0), "radians"),
        (box_scan(0, 0.01, MAX_BEAMS + 1), f"limit is {MAX_BEAMS}"),
    ],
)
def test_an_unusable_scan_is_unknown_with_the_reason(scan, cause):
    result = Pipeline().process(scan)
    assert (result.label, result.confidence) == ("unknown", 0)
    assert cause in result.observation.sweep.problem


def test_geometry_may_change_with_every_scan():
    observer, rng = Observer(), np.random.default_rng(0)
    for beams in rng.integers(134, 500, 30):
        assert_walls(observer.observe(box_scan(rng.uniform(0, 3), 358 / beams, beams)).ring)


def test_angle_max_is_ignored():
    message = to_message(box_scan(-180, 360 / 898, 897))
    message.angle_max = 1.0
    assert_walls(ring_of(scan_of(message)))


@pytest.mark.parametrize("start, step", [(0, 1), (-359, 1), (540, 1), (179, -1), (30, -1)])
def test_start_and_direction_do_not_matter(start, step):
    np.testing.assert_allclose(ring_of(box_scan(start, step)), BOX, atol=1e-4)


def test_a_sparse_scan_gets_no_surface_across_a_jump():
    ranges = np.where(np.arange(90) % 10 < 5, 1.0, 5.0)
    ranges[14] = NAN
    assert set(ring_of(box_scan(0, 4, 90)._replace(ranges=ranges)).tolist()) == {1.0, 5.0}


def test_a_dense_scan_keeps_a_thin_jamb():
    scan = box_scan(-180, 0.1, 3600)
    scan.ranges[1803] = 0.6
    assert ring_of(scan)[90] == pytest.approx(0.6)


def test_the_mount_comes_through_a_chain_of_frames():
    chain = [link("base_link", "tower", 30), link("tower", "/laser", 60), link("map", "dock", 77)]
    assert_walls(ring_of(box_scan(yaw=90), *chain))


@pytest.mark.parametrize("yaw", [0, 90, 180, -35])
def test_upside_down_uses_the_whole_rotation(yaw):
    assert_walls(ring_of(box_scan(yaw=yaw, hand=-1), link("base_link", "laser", yaw, True)))


def test_frames_above_the_robot_are_no_part_of_the_mount():
    chain = [link("map", "base_link", 50), link("base_link", "laser", 180)]
    assert_walls(ring_of(box_scan(yaw=180), *chain))


def test_settings_override_the_frames():
    scan, wrong = box_scan(yaw=90, hand=-1), link("base_link", "laser", 10)
    assert_walls(ring_of(scan, wrong, mount_yaw_deg=90, mount_upside_down=True))


def test_a_misspelt_base_frame_draws_one_warning(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lidar_scene_elm"), "handlers", [caplog.handler])
    observer = Observer(LidarSettings(base_frame="base_lnk"))
    for _ in range(2):
        observer.add(link("base_link", "laser", yaw=90))
        assert observer.observe(box_scan()).sweep.mount.yaw == pytest.approx(np.pi / 2)
    assert len({id(record) for record in caplog.records}) == 1 and "'base_lnk'" in caplog.text


def test_broken_frames_are_ignored():
    broken = StaticTransform("base_link", "laser", (NAN, 0, 0), (0, 0, 0, 0))
    assert_walls(ring_of(box_scan(), link("a", "b"), link("b", "a"), broken))


def test_a_tilted_lidar_is_unknown():
    observer = Observer()
    observer.add(StaticTransform("base_link", "laser", (0, 0, 0), (0.7071, 0, 0, 0.7071)))
    assert "tilted" in observer.observe(box_scan()).sweep.problem


def test_a_lidar_that_faces_backwards_is_still_usable():
    observer = Observer()
    observer.add(link("base_link", "laser", 180))
    seen = observer.observe(box_scan(-90, 1, 181, yaw=180))
    assert seen.view is View.FRONT
    np.testing.assert_allclose(seen.ring[[0, 90, 180]], [LEFT, BEHIND, RIGHT], atol=0.01)


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
@pytest.mark.slow
def test_one_drive_keeps_its_labels_in_every_form(field_of_view):
    events = [entry.event for entry in tour(5, 30, field_of_view=field_of_view)]
    original = np.array(labels_of(events))
    assert len(set(original)) == 3
    for form in FORMS + [{"shift": 180}, {"shift": 77}] * (field_of_view == 360):
        labels = labels_of(rewritten(event, **form) for event in events)
        assert np.mean(original == labels) >= 0.98, form
