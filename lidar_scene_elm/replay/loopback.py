"""Keeps the DDS traffic of made-up scans away from real robots."""

from __future__ import annotations

import os

_SETTINGS_THAT_REACH_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
    "ZENOH_CONFIG_OVERRIDE",
    "ZENOH_ROUTER_CONFIG_URI",
    "ZENOH_SESSION_CONFIG_URI",
)


def stay_on_loopback() -> None:
    """Confine this process and its children to this machine, and to a domain of their own."""
    for name in _SETTINGS_THAT_REACH_OUT:
        os.environ.pop(name, None)
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        del os.environ["RMW_IMPLEMENTATION"]  # its router, even a local one, may lead to robots
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    domains = [str(number) for number in range(50, 100)]
    free = [domain for domain in domains if domain != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = free[os.getpid() % len(free)]
