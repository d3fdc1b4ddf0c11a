"""Typed settings that describe themselves, so that ROS parameters and options can be derived."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from lidar_scene_elm.base.errors import InputError

SettingsT = TypeVar("SettingsT", bound="Settings")

_KINDS: dict[type, tuple[Any, str]] = {
    float: (Real, "a number"),
    int: (Integral, "a whole number"),
    bool: (bool, "true or false"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Spec:
    """What one setting means and which values it takes."""

    default: Any
    description: str
    kind: type
    limits: tuple[float, float] | None
    choices: tuple[str, ...] | None

    def check(self, name: str, value: Any) -> None:
        if value is None and self.default is None:
            return
        accepted, in_words = _KINDS[self.kind]
        if not isinstance(value, accepted) or isinstance(value, bool) != (self.kind is bool):
            raise InputError(f"{name} must be {in_words}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise InputError(f"{name} must be between {low} and {high}, not {value}")
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")


def setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    *,
    kind: type | None = None,
    choices: tuple[str, ...] | None = None,
) -> Any:
    """Declare a field of a `Settings` class. One that defaults to None must name its `kind`."""
    spec = Spec(default, description, kind or type(default), limits, choices)
    return field(default=default, metadata={"spec": spec})


@dataclass(frozen=True)
class Settings:
    """Base of the settings classes: values are checked on construction."""

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            spec.check(name, value := getattr(self, name))
            if spec.kind is float and value is not None:  # a message's field aborts on an int
                object.__setattr__(self, name, float(value))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {entry.name: entry.metadata["spec"] for entry in fields(cls)}

    @classmethod
    def pick(cls: type[SettingsT], values: Mapping[str, Any]) -> SettingsT:
        """Build the settings from those of `values` that belong to them."""
        return cls(**{name: values[name] for name in cls.specs() if name in values})
