"""The classic recipe, scan tables and the study."""

import json

import numpy as np
import pytest
from scenes import rows_of

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.recordings.table import Table
from lidar_scene_elm.scan.classic import PREPARATIONS, neighbour_mean

SQUARES = (np.arange(1, 182) ** 2 / 2000).astype(np.float32)  # position j holds j² / 2000


@pytest.mark.parametrize(
    "position, neighbours",
    [
        (1, [2, 3]),
        (2, [1, 3]),
        (3, [1, 2, 4, 5]),
        (4, [1, 2, 3, 5, 6, 7]),
        (5, [1, 2, 3, 4, 6, 7, 8, 9]),
        (6, [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]),
        (7, [2, 3, 4, 5, 6, 8, 9, 10, 11, 12]),
        (176, [171, 172, 173, 174, 175, 177, 178, 179, 180, 181]),
        (177, [173, 174, 175, 176, 178, 179, 180, 181]),
        (178, [175, 176, 177, 179, 180, 181]),
        (179, [177, 178, 180, 181]),
        (180, [179, 181]),
        (181, [179, 180]),
    ],
)
def test_the_neighbour_mean_at_each_edge(position, neighbours):
    ranges, expected = SQUARES.copy(), SQUARES.copy()
    ranges[position - 1] = 40
    expected[position - 1] = np.mean(np.square(neighbours)) / 2000
    np.testing.assert_allclose(neighbour_mean(ranges), expected, rtol=1e-5)


def test_adjacent_outliers_are_averaged_in_as_they_were():
    ranges = np.full(181, 2.0, np.float32)
    ranges[[50, 51, 100]] = 42, 62, 32
    np.testing.assert_allclose(neighbour_mean(ranges)[[49, 50, 51, 100]], [2, 8, 6, 32], rtol=1e-5)


def line(name, delimiter=" ", ranges=("NaN", "Inf", "-Inf", *["1.5"] * 178)):
    return delimiter.join([name, *ranges]) + "\n"


def read(tmp_path, text, names=""):
    (tmp_path / "scans.txt").write_text(text, encoding="utf-8")
    return list(Table(tmp_path / "scans.txt", names))


@pytest.mark.parametrize(
    "text",
    [
        line("2"),
        line("2", "\t"),
        line("2", ", "),
        "   " + line("2.0000000e+00", "   ").replace("1.5", "1.5000000e+00"),
        line("2", ";").replace(".", ","),
        "\ufeff% from MATLAB\n\n" + line("Doorway", ",").replace("\n", ",\r\n"),
        line("class", ",", [f"r{n}" for n in range(181)]) + line("2", ","),
    ],
)
def test_every_way_of_writing_a_table(tmp_path, text):
    ((name, ranges),) = read(tmp_path, text)
    assert name == "doorway" and (ranges[3:] == 1.5).all()
    assert np.isnan(ranges[0]) and ranges[1] > 100 and ranges[2] < 0


def test_a_first_row_without_returns_is_no_heading(tmp_path):
    (tmp_path / "table").write_text("1" + " Inf" * 181)
    assert Table(tmp_path / "table").row_count == 1


def test_class_numbers_can_be_named(tmp_path):
    rows = read(tmp_path, line("0") + line("1"), "0=Room,1=hall")
    assert [name for name, _ in rows] == ["room", "hall"]


@pytest.mark.parametrize(
    "row, cause", [("1 2 3\n", "3 values"), (line("1").replace("NaN", "far"), "'far'")]
)
def test_a_bad_row_is_reported_with_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 3: {cause}"):
        read(tmp_path, line("1") + "\n" + row)


@pytest.mark.slow
def test_an_exported_table_serves_every_command(scene_elm, bag, tmp_path):
    table, model = tmp_path / "scans.txt", tmp_path / "m.npz"
    scene_elm("export", bag, "-o", table)
    of_bag, of_table = (json.loads(scene_elm("info", each, "--json").out) for each in (bag, table))
    assert of_table["labels"] == of_bag["labels"]
    scene_elm("train", table, "-o", model, "--neurons", 200)
    assert (
        json.loads(scene_elm("evaluate", table, "--model", model, "--json").out)["accuracy"] > 0.71
    )
    scene_elm("plot", table, "-o", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    study = scene_elm("study", "--train", table, "--test", table, "--runs", 2, "--per-class", 20)
    assert "room-doorway-corridor" in study.out and "on both sides" in study.err


@pytest.mark.parametrize("preparation", PREPARATIONS)
@pytest.mark.slow
def test_the_classic_recipe_is_a_model_like_any_other(scene_elm, bag, tmp_path, preparation):
    scene_elm("train", bag, "-o", tmp_path / "m.npz", "--recipe", f"classic_{preparation}")
    model = load_model(tmp_path / "m.npz")
    hidden = model.heads["front"].hidden
    assert (hidden.weights.shape, hidden.activation) == ((181, 20), "sigmoid")
    assert (model.inputs, model.regularisation) == (preparation, 0)
    rows = rows_of(scene_elm("classify", bag, "--model", tmp_path / "m.npz"))
    assert len({row["label"] for row in rows} - {"unknown"}) >= 2


@pytest.mark.slow
def test_the_study_has_every_task_and_preparation(scene_elm, bag, other_bag):
    sides = ("--train", bag, "--test", other_bag, "--per-class", 40)
    study = json.loads(scene_elm("study", *sides, "--runs", 8, "--json").out)
    assert study["per_class"] == {"training": 40, "test": 40}
    assert [len(task["classes"]) for task in study["tasks"]] == [2, 2, 2, 3]
    for task in study["tasks"]:
        assert list(task["classic"]) == list(PREPARATIONS)
        for runs in task["classic"].values():
            confusion, test = np.array(runs["confusion"]), runs["test"]
            assert confusion.sum(axis=1) == pytest.approx(40)
            assert confusion.trace() / confusion.sum() == pytest.approx(test["mean"])
            assert len(test["single_runs"]) == 5 and test["std"] > 0
            assert task["default_recipe"]["accuracy"] > test["mean"]
