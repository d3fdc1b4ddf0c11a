"""Run scene_trainer once. The launch fails if the training does."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from lidar_scene_elm.base.exits import keep_interrupts_out_of_asyncio

CONFIG = Path(get_package_share_directory("lidar_scene_elm")) / "config"
ARGUMENTS = {
    "bags": ("", "Bags, separated by commas, each as PATH or LABEL=PATH."),
    "model": ("", "Where to save the model."),
    "from_model": ("", "A model to adapt, or 'shipped'. Empty: train a new one."),
    "report": ("", "Where to write an HTML report."),
    "params_file": (str(CONFIG / "trainer.yaml"), "Parameters; the arguments override them."),
}
PARAMETER_OF = {"model": "model_path", "from_model": "from_model", "report": "report_path"}


def start(context: LaunchContext) -> list[Action]:
    keep_interrupts_out_of_asyncio()
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    parameter_file = Path(given["params_file"]).expanduser()
    if not parameter_file.is_file():
        raise FileNotFoundError(f"params_file {parameter_file} does not exist")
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
        output="screen",
        parameters=[str(parameter_file), *([values] if values else [])],
        on_exit=fail_with_the_trainer,
    )
    return [trainer]


def bags_in(text: str) -> list[str]:
    """One path, or a list such as a,b or [a, b]."""
    if text and Path(text).expanduser().exists():
        return [text]
    names = text.removeprefix("[").removesuffix("]").split(",")
    return [name.strip().strip("'\"") for name in names if name.strip()]


def fail_with_the_trainer(event: ProcessExited, context: LaunchContext) -> None:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("scene_trainer failed; its reason is above")


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
