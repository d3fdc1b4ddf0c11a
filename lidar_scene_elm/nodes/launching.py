"""What the launch files share."""

from __future__ import annotations

import signal
from collections.abc import Callable, Mapping
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration

from lidar_scene_elm.base.files import typed_path

Start = Callable[[LaunchContext, dict[str, str]], list[Action]]


def described(arguments: Mapping[str, tuple[str, str]], start: Start) -> LaunchDescription:
    """Each argument has a default and a description. `start` gets their values."""

    def with_values(context: LaunchContext) -> list[Action]:
        _keep_interrupts_out_of_asyncio()
        return start(context, {n: LaunchConfiguration(n).perform(context) for n in arguments})

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    # The scope keeps our defaults from the files that are included after this one.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=with_values)])])


def config_file(name: str) -> str:
    return str(Path(get_package_share_directory("lidar_scene_elm"), "config", name))


def parameter_file(text: str) -> str:
    if not (path := typed_path(text)).is_file():
        raise FileNotFoundError(f"params_file {path} does not exist")
    return str(path)


def fail_at_once(event: ProcessExited, context: LaunchContext) -> None:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed; its reason is above")


def _keep_interrupts_out_of_asyncio() -> None:
    """Launch hears Ctrl-C through a socket.

    Python would also raise KeyboardInterrupt in whichever task is running. If that one watches a
    process, as just when a node dies, the launch never ends.
    """
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: None)
