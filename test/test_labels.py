"""The three ways of labelling, and labels.csv as people save it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.recordings.label_file import LabelFile
from lidar_scene_elm.recordings.table import Table, write_table

SPANS = [(0, 12.5, "room"), (12.5, 14, "doorway"), (20, 75, "corridor")]
CLEAN = "start,end,label\n0,12.5,room\n12.5,14,doorway\n20,75,corridor\n"


def spans(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return [span[:3] for span in LabelFile(tmp_path / "labels.csv", 100).spans]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.upper().replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Tuesday, second floor,\n\n" + CLEAN,
        CLEAN + "32.5,101.5,Total\n",
        "note," + CLEAN.replace("\n", "\nTotal chaos,").removesuffix("Total chaos,"),
        CLEAN + "Grand total:,69,\n",
        CLEAN + "#80,90,room\n# NOTE: redo\n",
        CLEAN.replace("room", "room # the kitchen, twice"),
        CLEAN.replace("room", 'room,"a note\nof two lines"').replace("doorway", 'doorway,30" wide'),
        "2026-03-01, second floor\n" + CLEAN.partition("\n")[2],
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.partition("\n")[2].rstrip(),
        CLEAN.replace("12.5", '"12,5"'),
        "start,end,label\n0:00,0:12.5,room\n00:12.5,0:14,doorway\n0:20,0:01:15,corridor\n",
        "Label,Start (s),End (s),Note\ncorridor,20,75,long\nroom,0,12.5,\ndoorway,12.5,14,\n",
    ],
)
def test_every_way_of_saving_gives_the_same_spans(tmp_path, text):
    assert spans(tmp_path, text) == SPANS


@pytest.mark.parametrize(
    "row, cause",
    [
        ("70,80,room", "overlaps line 4"),
        ("90,80,room", "reversed"),
        ("200,300,room", "outside the bag"),
        ("-5,-1,room", "outside the bag"),
        ("80,soon,room", "'soon' is not a time"),
        ("#REF!,90,room", "'#REF!' is not a time"),
        ("#N/A,90,room", "'#N/A' is not a time"),
        ("1:20,1:75,room", "60 seconds"),
        ("80,90", "expected start, end and label"),
        ('80,85,room,"unclosed\n85,90,room', "quotation mark"),
        ('"80","85","room\n"85","90","doorway"\n"90","95","room"', "quotation mark"),
        ('80 s,85 s,"room\n85 s,90 s,"doorway"', "quotation mark"),
        ('80,85,room,"wide\n85,90m,room', "quotation mark"),
        ('"80","85",room"', "quotation mark"),
        ('"80","85,"room"', "quotation mark"),
        ("80,5,90,5,room", "decimal commas"),
    ],
)
def test_a_bad_span_is_reported_with_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 5: .*{cause}"):
        spans(tmp_path, CLEAN + row)


def test_a_botched_first_span_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(InputError, match="line 1: expected start, end and label"):
        spans(tmp_path, "0-10,room\n10,12,doorway\n")


def test_a_numbered_class_is_no_comment(tmp_path):
    assert spans(tmp_path, "0,10,room #2\n") == [(0, 10, "room #2")]


def test_other_encodings_are_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        spans(tmp_path, CLEAN, "utf-16")


def test_a_span_holds_its_start_and_not_its_end():
    labels = LabelFile(Path(__file__).parent / "stored" / "labels.csv", 100)
    names = [labels.label_at(time) for time in (0, 12.5, 14, 74.9, 75)]
    assert names == ["room", "doorway", "unknown", "corridor", "unknown"]


@pytest.mark.slow
def test_the_argument_beats_the_file_which_beats_the_topic(scene_elm, bag, tmp_path):
    def classes(argument):
        return set(json.loads(scene_elm("info", argument, "--json").out)["labels"])

    copy = shutil.copytree(bag, tmp_path / "copy")
    assert classes(copy) == {"room", "doorway", "corridor"}
    (copy / "labels.csv").write_text("start,end,label\n0,10,Hall\n")
    assert classes(copy) == classes(copy / "drive.mcap") == {"hall", "unknown"}
    assert classes(f"lift={copy}") == {"lift"}


@pytest.mark.slow
def test_a_rare_class_and_a_long_span_draw_warnings(scene_elm, bag, tmp_path):
    copy = shutil.copytree(bag, tmp_path / "copy")
    (copy / "labels.csv").write_text("0,40,room\n40,41,rooom\n41,9000,corridor\n")
    warnings = scene_elm("train", copy, "-o", tmp_path / "m.npz", "--neurons", 20).err
    assert "'rooom' has only 5 scans" in warnings and "line 3: the span ends at 9000" in warnings


def test_a_name_that_the_locale_cannot_spell_is_still_printed(bag):
    command = [sys.executable, "-m", "lidar_scene_elm", "export", f"küche={bag}", "-o", "küche.csv"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output(command, env=ascii_only, cwd=bag.parent)
    assert rb"k\xfcche.csv" in printed


@pytest.mark.parametrize(
    "text",
    [
        "id,start,end,class\n1,5,60,room\n2,70,90,corridor",
        "start,end,label_id,label\n5,60,7,room\n70,90,8,corridor",
        "start_frame,end_frame,start,end,label\n10,120,5,60,room\n140,180,70,90,corridor",
        "start,end,label\n5,60,room;\n70,90,corridor;",
        "5,60,room\nstart,end,label\n70,90,corridor",
        "start,end,label\n5,60,room\nstart,end,label\n70,90,corridor",
        "start_time,end_time,label_name\n5,60,room\n70,90,corridor",
        "von,bis,Ort\n5,60,room\n70,90,corridor",
    ],
)
def test_columns_are_read_by_their_exact_names(tmp_path, text):
    assert spans(tmp_path, text) == [(5, 60, "room"), (70, 90, "corridor")]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("5 60 room\n70 90 corridor", "not by spaces"),
        ("5 60 room\n70,90,corridor", "line 1: .*not by spaces"),
        ("1,5,60,room", "line 1: .*name the columns"),
        ("nr,von,bis,Ort\n1,5,60,room", "line 2: .*name the columns"),
        ("start,duration,label\n5,55,room", "line 1: no column is named end"),
        ("start_frame,end_frame,label\n10,90,room", "line 1: no column is named start and end"),
        ("start,end,label,Label\n5,60,room,lab", "line 1: either of"),
        ("start,end,label\n5,60,room;note", "line 2: .*two fields"),
    ],
)
def test_a_doubtful_layout_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        spans(tmp_path, text)


@pytest.mark.slow
def test_a_small_doorway_class_is_no_typo(scene_elm, bag, tmp_path):
    copy = shutil.copytree(bag, tmp_path / "copy")
    (copy / "labels.csv").write_text("0,40,room\n40,41,doorway\n41,90,corridor\n")
    assert "typo" not in scene_elm("train", copy, "-o", tmp_path / "m.npz", "--neurons", 20).err


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_every_class_survives_a_table(tmp_path, delimiter):
    names = ["#1 lab", "007", "1", "0", "4", "1.50", "1,0", "nan", "%", "=a", "'=a", "'a", "room"]
    with (tmp_path / "table").open("w") as file:
        write_table(file, ((name, np.ones(181)) for name in names), delimiter)
    assert [name for name, _ in Table(tmp_path / "table")] == names
