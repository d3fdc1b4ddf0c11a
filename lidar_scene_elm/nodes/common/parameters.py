"""ROS parameters, declared from settings classes."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.settings import SettingsT, Spec
from lidar_scene_elm.nodes.settings import LIVE_SETTINGS


def declare(
    node: Node, kind: type[SettingsT], *, live: bool | Collection[str] = False
) -> SettingsT:
    """Declare a parameter for each setting, and return the values. Only `live` ones can be set."""
    values: dict[str, Any] = {}
    for name, spec in kind.specs().items():
        descriptor = _descriptor(spec, live if isinstance(live, bool) else name in live)
        try:
            values[name] = node.declare_parameter(name, spec.default, descriptor).value
        except ParameterException as error:
            low, high = spec.limits or ("?", "?")
            raise InputError(f"{name} must be between {low} and {high}") from error
    return kind(**values)


def check_given_parameters(node: Node) -> list[str]:
    """Their names. ROS ignores a misspelt one, so this warns. Call it once all are declared."""
    own = list(node.get_parameters_by_prefix(""))
    shared = {name for kind in LIVE_SETTINGS for name in kind.specs()}
    for name in (given := _given_parameters(node)):
        if name not in own and name not in shared and not name.startswith("qos_overrides."):
            nearest = difflib.get_close_matches(name, [*own, *shared], 1, 0)[0]
            node.get_logger().warning(f"there is no parameter {name!r}; did you mean {nearest!r}?")
    return given


def _given_parameters(node: Node) -> list[str]:
    """rclpy lists them only for a node that declares them all, so a short-lived twin does."""
    twin = Node(
        node.get_name(),
        namespace=node.get_namespace(),
        context=node.context,
        enable_rosout=False,
        start_parameter_services=False,
        automatically_declare_parameters_from_overrides=True,
    )
    names = list(twin.get_parameters_by_prefix(""))
    twin.destroy_node()
    return names


def _descriptor(spec: Spec, live: bool) -> ParameterDescriptor:
    # Dynamic typing lets a file say 1 for 1.0, and a value stay unset. Settings check the type.
    descriptor = ParameterDescriptor(
        description=spec.description, read_only=not live, dynamic_typing=True
    )
    if spec.choices:
        descriptor.additional_constraints = f"One of {', '.join(spec.choices)}."
    if spec.limits:
        low, high = map(spec.kind, spec.limits)
        if spec.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
