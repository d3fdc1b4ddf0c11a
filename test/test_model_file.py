import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import box_ranges, box_scan

from lidar_scene_elm.base.errors import MAX_CLASSES, MAX_NEURONS, MAX_UNPACKED_BYTES, InputError
from lidar_scene_elm.learn.converter import ScanConverter
from lidar_scene_elm.learn.model_file import load_model, save_model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.ring import BEARINGS

STORED = Path(__file__).parent / "stored"


def altered(model, path, meta=None, arrays=None):
    with np.load(model) as archive:
        members = dict(archive)
    members["meta"] = np.array(json.dumps(json.loads(str(members["meta"])) | (meta or {})))
    np.savez(path, **(members | (arrays or {})))
    return path


def stored_answers(name, lidar=None, seconds=2.0):
    smoothing = SmoothingSettings(0.35, seconds, 0.1, 0.25)  # as when the answers were stored
    pipeline, results = Pipeline(load_model(STORED / f"{name}.npz"), lidar, smoothing), []
    with np.load(STORED / "drive.npz") as drive:
        for number, (pose, ranges) in enumerate(zip(drive["poses"], drive["ranges"], strict=True)):
            pipeline.add(Odometry(2.0 * number, *pose.tolist()))
            results.append(
                pipeline.process(box_scan(-90, stamp=2.0 * number)._replace(ranges=ranges))
            )
    return results


def expected_of(name):
    return json.loads((STORED / f"{name}.json").read_text())


MODELS = ["default_v1", "factored_v1", "classic_v1", "default_v2", "default_v3", "default_v4"]


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_still_gives_its_probabilities_for_each_scan_alone(name):
    """The files in stored/ stand for users' files. Add to them, and never rewrite them."""
    results = stored_answers(name, LidarSettings(motion="none"), seconds=0)
    expected = expected_of("scan_by_scan")[name]
    same = np.isclose([each.probabilities for each in results], expected, atol=0.002).all(axis=1)
    assert np.count_nonzero(~same) <= 1  # one scan has a return at the very end of its range


@pytest.mark.parametrize("name", ["default_v2", "default_v3"])
def test_a_model_that_was_fitted_to_another_grid_keeps_its_labels(name):
    labels = np.array([each.label for each in stored_answers(name)])
    assert np.mean(labels == expected_of(name)["labels"]) >= 0.98


@pytest.mark.parametrize(
    "name, part", [("default_v3", "place"), ("default_v4", "place"), ("default_v4", "door")]
)
def test_a_released_elm_of_the_grid_still_gives_its_scores(name, part):
    elm = getattr(load_model(STORED / f"{name}.npz"), part)
    scores = elm.outputs(elm.replay_buffer.rows[:40])[:, 0]
    assert scores == pytest.approx(expected_of(name)[f"{part}_scores"], abs=0.01)


def test_a_released_converter_still_converts():
    ring = box_ranges(BEARINGS)
    converted = ScanConverter.load(STORED / "converter_v1.npz")(ring)
    assert np.median(converted / ring) == pytest.approx(1 / 1.1, abs=0.01)


@pytest.mark.parametrize("name", ["default_v1", "factored_v1"])
def test_saving_again_changes_nothing(name, tmp_path):
    first = load_model(STORED / f"{name}.npz")
    save_model(first, tmp_path / "copy")
    second = load_model(tmp_path / "copy")
    assert (second.classes, second.trained_on) == (first.classes, first.trained_on)
    for name, head in first.heads.items():
        rows = head.replay_buffer.rows
        assert np.array_equal(first.logits_from(name, rows), second.logits_from(name, rows))
        np.testing.assert_allclose(second.heads[name].replay_buffer.rows, rows, atol=1e-4)


@pytest.mark.parametrize(
    "meta, arrays, cause",
    [
        ({"format_version": 99}, {}, "newer"),
        ({"format": "other"}, {}, "not a lidar_scene_elm model"),
        ({"format_version": 1, "feature_settings": {}}, {}, "features that this release lacks"),
        ({"heads": {"front": {"inputs": "of the future"}}}, {}, "features that this release lacks"),
        ({}, {"door.output_weights": np.zeros((2, 2))}, "shape"),
        ({"classes": [str(n) for n in range(MAX_CLASSES + 1)]}, {}, "limit"),
        ({"heads": 3}, {}, "damaged"),
        ({}, {"front.biases": np.full(300, np.nan)}, "not finite"),
        ({}, {"front.biases": np.full(300, 1e30)}, "absurdly large"),
        ({}, {"front.biases": np.zeros(MAX_NEURONS + 1)}, f"limit is {MAX_NEURONS}"),
        ({}, {"front.output_weights": np.zeros((2, 2))}, "shape"),
        ({}, {"front.fan": np.ones((7, 9))}, "shape"),
        ({}, {"front.fan": np.ones((7, 0))}, "damaged"),
    ],
)
def test_a_bad_model_is_refused_by_name(model, tmp_path, meta, arrays, cause):
    with pytest.raises(InputError, match=f"bad.npz: .*{cause}"):
        load_model(altered(model, tmp_path / "bad.npz", meta, arrays))


def test_missing_truncated_and_foreign_files(refusal, model, bag, tmp_path):
    (tmp_path / "cut.npz").write_bytes(model.read_bytes()[:5000])
    np.savez(tmp_path / "foreign.npz", weights=np.ones(3))
    for name, cause in [("no", "No such file"), ("cut", "damaged"), ("foreign", "not a lidar")]:
        line = refusal("classify", bag, "--model", tmp_path / f"{name}.npz")
        assert f"{name}.npz" in line and cause in line


def test_nothing_is_unpickled(model, tmp_path):
    class LeavesATrace:
        def __reduce__(self):
            return Path.touch, (tmp_path / "trace",)

    arrays = {"front.biases": np.array([LeavesATrace()])}
    with pytest.raises(InputError, match="damaged"):
        load_model(altered(model, tmp_path / "pickled.npz", arrays=arrays))
    assert not (tmp_path / "trace").exists()


def test_a_huge_model_is_refused_before_it_is_unpacked(tmp_path):
    path = tmp_path / "huge.npz"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("meta.npy", bytes(MAX_UNPACKED_BYTES + 2**20))
    with pytest.raises(InputError, match="the limit is 256 MiB"):
        load_model(path)


def test_saving_over_a_private_file_keeps_it_private(tmp_path):
    (path := tmp_path / "model.npz").touch(0o600)
    save_model(load_model(STORED / "default_v1.npz"), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_kill_while_saving_leaves_the_old_model(model, tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(model.read_bytes())
    # The size limit has the kernel kill the process in the middle of its write.
    program = (
        "import resource, signal, sys; from lidar_scene_elm.learn.model_file import *;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6));"
        "save_model(load_model(), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == model.read_bytes()
