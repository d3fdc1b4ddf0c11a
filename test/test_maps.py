"""Map files by Nav2's rules, and painted ones."""

import logging

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import colours_of
from lidar_scene_elm.maps.morphology import clearance, narrowed, widened
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.maps.paint import read_paint

GREYS = [0, 51, 100, 204, 205, 254]


def cells(tmp_path, text, pixels=None):
    Image.fromarray(np.array([GREYS], np.uint8) if pixels is None else pixels).save(
        tmp_path / "m.png"
    )
    (tmp_path / "map.yaml").write_text(f"image: m.png\nresolution: 0.05\n{text}")
    return read_map(tmp_path).cells[0].tolist()


@pytest.mark.parametrize(
    "text, expected",
    [
        ("", [100, 100, -1, -1, -1, 0]),
        ("free_thresh: 0.2\noccupied_thresh: 0.8", [100, 100, -1, 0, -1, 0]),  # inclusive
        ("free_thresh: 0.25", [100, 100, -1, 0, -1, 0]),
        ("negate: 1", [0, -1, -1, 100, 100, 100]),
        ("mode: raw", [0, 51, 100, -1, -1, -1]),
        ("mode: scale\nfree_thresh: 0\noccupied_thresh: 1", [100, 80, 61, 20, 20, 0]),
    ],
)
def test_modes_and_thresholds(tmp_path, text, expected):
    assert cells(tmp_path, text) == expected


def test_sixteen_bits_are_scaled(tmp_path):
    assert cells(tmp_path, "", np.array([GREYS], np.uint16) * 257) == cells(tmp_path, "")


def test_the_origin_places_the_cells_and_its_yaw_is_ignored_as_in_nav2(tmp_path):
    cells(tmp_path, "origin: [1, 2, 1.5707963]")
    assert read_map(tmp_path).layout.to_map(20 + 0j) == pytest.approx(2 + 2j)


@pytest.mark.parametrize(
    "text, cause",
    [("mode: grey", "the mode"), ("origin: [1, 2]", "3 values"), ("free_thresh: 0,2", "a number")],
)
def test_a_mistake_gets_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        cells(tmp_path, text)


def test_our_own_colours_work_and_a_fourth_is_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lidar_scene_elm"), "propagate", True)
    ours = [colours_of([])[name] for name in ("room", "doorway", "corridor")]
    codes = [*ours, "#BFFF00", "#32CD32", "#FFFF00", "#FF00FF", "#00FFFF", "#CDCDCD"]
    Image.fromarray(np.array([[list(bytes.fromhex(code[1:])) for code in codes]], np.uint8)).save(
        tmp_path / "l.png"
    )
    with caplog.at_level(logging.INFO, "lidar_scene_elm"):
        assert read_paint(tmp_path / "l.png", (1, 9))[0].tolist() == [0, 1, 2, 0, 0, -1, -1, -1, -1]
    assert "#009E73" in caplog.text and "37.5% of the paint is not understood" in caplog.text


@pytest.mark.parametrize("side", [1, 2, 3, 7, 17, 200])
def test_the_quick_filters_give_what_scipy_gives(side):
    marked = np.random.default_rng(side).random((40, 55)) < 0.01
    assert np.array_equal(widened(marked, side), ndimage.maximum_filter(marked, side))
    assert np.array_equal(narrowed(~marked, side), ndimage.minimum_filter(~marked, side))
    distances = np.minimum(ndimage.distance_transform_edt(~marked), side)
    assert clearance(marked, side) == pytest.approx(distances)
