"""Closed pipes, full disks, too little memory and killed runs."""

import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from scenes import box_scan, write_topics

from lidar_scene_elm.base.files import replacing, scratch_in

SCENE_ELM = [sys.executable, "-m", "lidar_scene_elm"]


def into_a_closed_pipe(*arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        return subprocess.run([*SCENE_ELM, *arguments], stdout=pipe, stderr=pipe).returncode


def error_within(limit, size, *arguments):
    def restrict():
        resource.setrlimit(limit, (size, size))

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [*SCENE_ELM, *arguments]
    ended = subprocess.run(
        command, preexec_fn=restrict, env=one_thread, capture_output=True, text=True
    )
    assert ended.returncode == 1 and "Traceback" not in ended.stderr
    return ended.stderr.splitlines()[-1]


@pytest.mark.slow
def test_a_closed_pipe_is_success_only_where_the_output_is_the_result(bag, tmp_path):
    assert into_a_closed_pipe("classify", bag) == 0
    assert into_a_closed_pipe("classify", bag, "--report", tmp_path / "report.html") == 141
    assert into_a_closed_pipe("train", bag, "-o", tmp_path / "m.npz", "--neurons", "20") == 141
    assert (tmp_path / "m.npz").exists()


@pytest.mark.slow
def test_running_out_of_memory_is_one_line(bag, tmp_path):
    arguments = ("train", bag, "-o", tmp_path / "m.npz", "--neurons", "10000")
    assert "out of memory" in error_within(resource.RLIMIT_AS, 2**30, *arguments)


@pytest.mark.slow
def test_a_full_disk_names_the_file(bag, tmp_path):
    full = resource.RLIMIT_FSIZE, 10_000
    assert "a temporary file in" in error_within(*full, "train", bag, "-o", tmp_path / "m.npz")
    assert "scans.csv" in error_within(*full, "export", bag, "-o", tmp_path / "scans.csv")
    assert not list(tmp_path.iterdir())
    with Path("/dev/full").open("w") as file:
        ended = subprocess.run([*SCENE_ELM, "info"], stdout=file, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 1 and "standard output: No space" in ended.stderr


def test_what_a_killed_run_left_goes_and_a_running_ones_draft_stays(tmp_path):
    (left := tmp_path / f".{'0' * 32}.part").mkdir()
    (users := tmp_path / ".mine.part").touch()
    with scratch_in(tmp_path) as running:
        for each in (left, users, running):
            os.utime(each, (0, 0))
        with replacing(tmp_path / "new") as draft:
            draft.touch()
        assert set(tmp_path.iterdir()) == {users, running, tmp_path / "new"}


def test_hints_quote_their_paths(refusal, flat, tmp_path):
    bag = write_topics(tmp_path / "it's mine", [("/scan", 0, box_scan())])
    assert shlex.quote(f"LABEL={bag}") in refusal("evaluate", bag)
    named = flat.rename(flat.with_name("my map.yaml"))
    assert f"scene_elm map {shlex.quote(str(named))}" in refusal(
        "simulate", "--map", named, "-o", tmp_path / "tour"
    )


@pytest.mark.parametrize(
    "name, fact", [("converter_v1.npz", "reads: "), ("places_v1", "class: lift")]
)
def test_info_describes_converters_and_places(scene_elm, name, fact):
    assert fact in scene_elm("info", Path(__file__).parent / "stored" / name).out
