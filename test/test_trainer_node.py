import shutil
import signal
import subprocess
from functools import partial

import pytest

from lidar_scene_elm.demo.process import node_command, running
from lidar_scene_elm.learn.model_file import load_model

pytestmark = pytest.mark.slow


def train(**parameters):
    command = node_command("scene_trainer", parameters)
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_it_trains_reports_and_exits(bag, tmp_path):
    path, report = tmp_path / "it's 1: a model.npz", tmp_path / "report.html"
    ended = train(bags=[str(bag)], model_path=str(path), report_path=str(report), neurons=50)
    assert ended.returncode == 0 and "Confusion matrix" in ended.stderr and report.exists()
    assert len(load_model(path).heads["front"].hidden.biases) == 50


def test_it_adapts(model, other_bag, tmp_path):
    ended = train(bags=[f"hall={other_bag}"], model_path=str(tmp_path / "m"), from_model=str(model))
    assert "before" in ended.stderr and "hall" in load_model(tmp_path / "m").classes


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"model_path": "m.npz"}, "bags must list"),
        ({"use_sim_time": "auto"}, "use_sim_time"),
        ({"bags": ["missing"]}, "model_path must say"),
        ({"bags": ["missing"], "model_path": "m.npz"}, "missing: no such file"),
    ],
)
def test_bad_input_is_one_line(parameters, cause):
    ended = train(**parameters)
    assert ended.returncode == 1 and cause in ended.stderr and ended.stderr.count("\n") == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly_and_leaves_the_old_model(bag, model, tmp_path, stop):
    path = shutil.copy(model, tmp_path / "m.npz")
    command = node_command("scene_trainer", {"bags": [str(bag)], "model_path": str(path)})
    as_a_background_job = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with running(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=as_a_background_job
    ) as trainer:
        assert any("scans:" in line for line in trainer.stderr)
        trainer.send_signal(stop)
        assert "Traceback" not in trainer.stderr.read() and trainer.wait() == 130
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == model.read_bytes()
