"""Run scene_trainer once. The launch fails if the training does."""

from launch import Action, LaunchContext, LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.nodes.launching import config_file, described, fail_at_once, parameter_file

ARGUMENTS = {
    "bags": ("", "Bags, separated by commas, each as PATH or LABEL=PATH."),
    "model": ("", "Where to save the model."),
    "from_model": ("", "A model to adapt, or 'shipped'. Empty: train a new one."),
    "report": ("", "Where to write an HTML report."),
    "params_file": (config_file("trainer.yaml"), "Parameters; the arguments override them."),
}
PARAMETER_OF = {"model": "model_path", "from_model": "from_model", "report": "report_path"}


def start(context: LaunchContext, given: dict[str, str]) -> list[Action]:
    file = parameter_file(given["params_file"])
    # Without a stated type, launch would read each value as YAML.
    values = {
        parameter: ParameterValue(given[argument], value_type=str)
        for argument, parameter in PARAMETER_OF.items()
        if given[argument]
    }
    if bags := bags_in(given["bags"]):
        values["bags"] = ParameterValue(bags, value_type=list[str])
    trainer = Node(
        package="lidar_scene_elm",
        executable="scene_trainer",
        name="scene_trainer",  # with a namespace, so that these values win over the file's section
        namespace="",
        output="screen",
        parameters=[file, *([values] if values else [])],
        on_exit=fail_at_once,
    )
    return [trainer]


def bags_in(text: str) -> list[str]:
    """One path, or a list such as a,b or [a, b]."""
    if text and typed_path(text).exists():
        return [text]
    names = text.removeprefix("[").removesuffix("]").split(",")
    return [name.strip().strip("'\"") for name in names if name.strip()]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, start)
