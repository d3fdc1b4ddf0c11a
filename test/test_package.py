"""The package's files agree with its code."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from lidar_scene_elm.cli.main import COMMANDS, main
from lidar_scene_elm.nodes.settings import LIVE_SETTINGS
from lidar_scene_elm.nodes.trainer import FileSettings
from lidar_scene_elm.recordings.recording import SourceSettings
from lidar_scene_elm.training.recipe import RECIPES, TrainingSettings

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "lidar_scene_elm"
LAYERS = [
    "base",
    "scan",
    "motion",
    "local_map",
    "learn",
    "doors",
    "reader",
    "legacy",
    "classifier",
    "visits",
    "maps",
    "places",
    "pipeline",
    "sim",
    "recordings",
    "scoring",
    "training",
    "report",
    "jobs",
    "nodes",
    "editor",
    "demo",
    "cli",
]
ROSDEP_KEYS = {
    "aiohttp": "python3-aiohttp",
    "numpy": "python3-numpy",
    "matplotlib": "python3-matplotlib",
    "scipy": "python3-scipy",
    "skimage": "python3-skimage",
    "PIL": "python3-pil",
    "yaml": "python3-yaml",
    "mcap": "mcap-ros2-support",
    "rosbags": "python3-rosbags-pip",
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield [*node.module.split("."), node.names[0].name]


def foreign_imports(*files):
    names = {parts[0] for file in files for parts in imports_of(file)}
    return names - sys.stdlib_module_names - {SOURCE.name, "torch"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    files = [*SOURCE.glob(f"{layer}/**/*.py"), *SOURCE.glob(f"{layer}.py")]
    own = {parts[1] for file in files for parts in imports_of(file) if parts[0] == SOURCE.name}
    assert not own & set(LAYERS[LAYERS.index(layer) + 1 :])
    if layer in (*LAYERS[: LAYERS.index("maps")], "pipeline"):
        assert foreign_imports(*files) <= {"numpy"}
    elif layer not in ("nodes", "demo"):
        assert foreign_imports(*files) <= set(ROSDEP_KEYS)


def test_only_the_fitting_of_the_filters_needs_torch():
    files = [f.name for f in SOURCE.rglob("*.py") if ["torch"] in (p[:1] for p in imports_of(f))]
    assert files == ["descent.py"]


def test_only_one_module_reaches_into_rclpy():
    private = re.compile(r"\.handle\b|\.event_handlers|\bnode\._|_rclpy|_parameter_overrides")
    files = [file.name for file in SOURCE.rglob("*.py") if private.search(file.read_text())]
    assert files == ["spinning.py"]


def test_every_module_is_in_a_layer():
    assert {path.stem for path in SOURCE.glob("[a-z]*")} == {*LAYERS, "models"}


def test_package_xml_names_what_the_code_imports():
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    tools = {"ros2bag", "ros2launch", "ros2run"}
    tools |= {"rosbag2_storage_default_plugins", "rosbag2_storage_mcap"}
    imported = foreign_imports(*SOURCE.rglob("*.py"), *ROOT.glob("launch/*.py"))
    assert {ROSDEP_KEYS.get(name, name) for name in imported} == declared - tools
    assert tools <= declared


@pytest.mark.parametrize(
    "name, kinds",
    [
        ("classifier.yaml", LIVE_SETTINGS),
        ("trainer.yaml", [FileSettings, SourceSettings, TrainingSettings]),
    ],
)
def test_parameter_files_show_every_parameter_and_its_default(name, kinds):
    text = re.sub(r"(?m)^    # (\w+: )", r"    \1", (ROOT / "config" / name).read_text())
    shown = dict(yaml.safe_load(line).popitem() for line in re.findall(r"(?m)^    \w+: .*", text))
    defaults = {key: spec.default for kind in kinds for key, spec in kind.specs().items()}
    assert set(shown) - {"bags"} == set(defaults)
    for key, default in defaults.items():
        assert shown[key] == (
            getattr(RECIPES["default"], key, shown[key]) if default is None else default
        )


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"scene_elm {command}" in capsys.readouterr().out
