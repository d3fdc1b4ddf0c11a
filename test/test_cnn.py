"""The one grid, its windows, and the CNN that read them."""

import numpy as np
import pytest
from floors import flat
from scenes import DOOR_X, Observer, through_a_door

from lidar_scene_elm import Pipeline, load_model
from lidar_scene_elm.learn import cnn
from lidar_scene_elm.learn.model_file import SHIPPED_MODEL
from lidar_scene_elm.local_map.grid import LocalGrid
from lidar_scene_elm.local_map.window import Window, window_of
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.scan.ring import NO_RETURN
from lidar_scene_elm.scan.se2 import SE2


def evidence_at(grid, point):
    return int(grid.around(point, 0.05)[1, 1])


def test_a_beam_without_a_return_marks_nothing():
    grid, ring = LocalGrid(), np.full(360, 2.0, np.float32)
    ring[60:120] = NO_RETURN  # ahead
    grid.add(ring, SE2(), 0)
    assert evidence_at(grid, 1 + 0j) == 0 and evidence_at(grid, -1 + 0j) < 0
    for _ in range(3):
        grid.add(np.full(360, 2.0, np.float32), SE2(), 0)
    for _ in range(30):
        grid.add(ring, SE2(), 0)
    assert grid.around(2 + 0j, 0.1).max() > 4


def test_someone_who_walks_by_leaves_no_wall():
    grid, observer = LocalGrid(), Observer()
    for step in range(30):
        legs = [complex(3, 1 + 0.15 * step)] if 4 < step < 25 else []
        pose, scan = (entry.event for entry in through_a_door([2.0], legs=legs))
        observer.add(pose)
        sweep = observer.observe(scan).sweep
        grid.add(sweep.ring, sweep.pose.of_the_ring, 0)
    assert grid.around(3 + 3j, 1.2).max() <= 0 < grid.around(DOOR_X + 1.5j, 0.15).max()


@pytest.mark.parametrize("degrees", [0, 17, 44, -30])
def test_a_window_is_turned_to_the_walls(degrees):
    steps, home = (np.arange(500) - 249.5) * 0.05, flat()
    points = SE2(7 + 3j, -np.radians(degrees))(steps + 1j * steps[:, None])
    evidence = home.layout.sample(6 * home.walls - 5 * home.free, points).astype(np.int8)
    window = window_of(evidence, -12.5 - 12.5j, 0j)
    assert abs(np.degrees(window.pose.yaw) - degrees) <= 2 and abs(window.pose.xy) < 1e-9


def test_odometry_that_bends_does_not_smear_the_grid():
    xs, walls = np.r_[1:4:0.05, 4:1:-0.05], []
    for bend in (0.0, 0.1):  # radians a metre
        entries, pose = through_a_door(xs), SE2(1 + 3j)
        for number, step in enumerate(np.diff(xs, prepend=1)):
            pose = pose.compose(SE2(step, bend * abs(step)))
            odometry = entries[2 * number].event._replace(
                x=pose.xy.real, y=pose.xy.imag, yaw=pose.yaw
            )
            entries[2 * number] = entries[2 * number]._replace(event=odometry)
        results = list(played(entries, observer := Observer()))
        walls.append(np.count_nonzero(observer.local_map.grid.evidence > 2))
        assert results[-1][1].motion_from == "odometry"
        assert results[-1][0].observation.sweep.pose.heading == pytest.approx(0, abs=0.04)
    assert walls[1] < 1.4 * walls[0]


def looks_along(xs, period, monkeypatch):
    events, infer, pipeline = [], cnn.CNN.infer, Pipeline()
    monkeypatch.setattr(cnn.CNN, "infer", lambda *a: events.append("look") or infer(*a))
    entries = through_a_door(xs, period=period)
    for pose, scan in zip(entries[::2], entries[1::2], strict=True):
        pipeline.add(pose.event)
        pipeline.process(scan.event)
    return events[1:]  # the first scan is always read


def test_the_cnn_runs_by_the_metre(monkeypatch):
    events = looks_along(np.arange(1, 8, 0.02), 0.04, monkeypatch)
    assert 12 <= events.count("look") <= 15


def test_the_cnn_rests_while_a_parked_robot_sees_nothing_new(monkeypatch):
    assert looks_along([2.0] * 600, 0.1, monkeypatch).count("look") <= 2


def test_the_shipped_file_is_small():
    assert SHIPPED_MODEL.stat().st_size < 6e6


def test_numpy_gives_what_torch_has_fitted(monkeypatch):
    torch = pytest.importorskip("torch", reason="only `make model` installs torch")
    from lidar_scene_elm.training.shipped import descent

    monkeypatch.setattr(descent, "_HAS_BFLOAT16", False)
    net = descent._Network(None)
    levels = np.random.default_rng(0).integers(13, size=(128, 128), dtype=np.uint8)
    wanted = net(torch.from_numpy(cnn.INPUTS[levels][None]))[0].detach().numpy()
    np.testing.assert_allclose(net.frozen().infer(Window(levels, SE2())).last, wanted, atol=0.01)


def test_a_cell_has_the_features_of_every_level():
    feature_map = load_model().cnn.infer(
        Window(np.full((128, 128), 12 << 4, np.uint8), SE2(5j, 1.0))
    )
    assert feature_map.cell_of(5j + 0.01) is not None and feature_map.cell_of(10j) is None
    assert feature_map.features(0, cnn.SIDE - 1).shape == (cnn.FEATURE_COUNT,)


@pytest.mark.parametrize("start", [12j, -40 - 25j, 3000 + 5000j])
def test_a_drive_may_start_far_from_the_origin_of_its_odometry(start):
    def labels(shift):
        entries = through_a_door(np.arange(1, 8, 0.05))
        entries[::2] = (
            e._replace(event=e.event._replace(x=e.event.x + shift.real, y=e.event.y + shift.imag))
            for e in entries[::2]
        )
        return [result.label for _, result in played(entries, Pipeline())]

    assert np.mean(np.array(labels(start)) == labels(0j)) > 0.98


@pytest.mark.slow
def test_a_fit_continues_from_a_cnn_and_resumes_after_a_stop(monkeypatch, tmp_path):
    pytest.importorskip("torch", reason="only `make model` installs torch")
    from lidar_scene_elm.training.shipped import descent, tours

    monkeypatch.setattr(descent, "_CHECKPOINT_STEPS", 3)
    windows, start = tours.windows_in(tours.toured(tmp_path, 0, 0)), load_model().cnn
    whole = descent.fit_cnn(windows, 4, 0, start, tmp_path / "fit.pt")
    resumed = descent.fit_cnn(
        windows, 4, 0, start._replace(biases=whole.biases), tmp_path / "fit.pt"
    )
    for name, weights in whole.weights.items():
        np.testing.assert_allclose(resumed.weights[name], weights, atol=1e-6)
        assert 0 < np.abs(weights - start.weights[name]).max() < 0.05
