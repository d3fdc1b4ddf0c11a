"""Builds tf2_msgs, vision_msgs and nav2_msgs with the real generators, where ROS came as wheels.

`make venv` runs this once, and it installs the types that the nodes use into the environment.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

PACKAGES = {
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "vision_msgs": {
        "ObjectHypothesis": "string class_id\nfloat64 score",
        "Classification": "std_msgs/Header header\nObjectHypothesis[] results",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\n"
        "geometry_msgs/PoseWithCovariance pose",
        "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
        "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
        "BoundingBox3D bbox\nstring id",
        "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
    },
    "nav2_msgs": {
        "SpeedLimit": "std_msgs/Header header\nbool percentage\nfloat64 speed_limit",
        "CostmapFilterInfo": "std_msgs/Header header\nuint8 type\nstring filter_mask_topic\n"
        "float32 base\nfloat32 multiplier",
        "NavigateToPose": "geometry_msgs/PoseStamped pose\nstring behavior_tree\n---\n"
        "uint16 error_code\nstring error_msg\n---\n"
        "geometry_msgs/PoseStamped current_pose\nbuiltin_interfaces/Duration navigation_time\n"
        "builtin_interfaces/Duration estimated_time_remaining\nint16 number_of_recoveries\n"
        "float32 distance_remaining",
    },
}

MANIFEST = """<package format="3">
<name>{name}</name><version>0.0.0</version><description>Some types</description>
<maintainer email="maintainers@example.org">maintainers</maintainer><license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group>
</package>"""
# The wheels' targets name the Python headers of the machine that built them.
PROJECT = """cmake_minimum_required(VERSION 3.21)
project({name})
foreach(package ament_cmake rosidl_default_generators action_msgs geometry_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
get_directory_property(targets IMPORTED_TARGETS)
foreach(target ${{targets}})
  get_target_property(folders ${{target}} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders MATCHES "include/python3")
    set_target_properties(${{target}} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "{headers}")
  endif()
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def missing_tools() -> list[str]:
    headers = Path(sysconfig.get_path("include"), "Python.h")
    found = {
        "a C++ compiler": shutil.which("c++"),
        "Python.h": headers.exists(),
        "rosidl": Path(sys.prefix, "share", "rosidl_default_generators").exists(),
    }
    return [name for name, present in found.items() if not present]


def kind_of(fields: str) -> str:
    return "action" if "---" in fields else "msg"


def is_installed(name: str) -> bool:
    folders = getattr(find_spec(name), "submodule_search_locations", None) or [""]
    modules = {
        each: Path(folders[0], kind_of(f), "__init__.py") for each, f in PACKAGES[name].items()
    }
    return all(file.exists() and each in file.read_text() for each, file in modules.items())


def install(name: str) -> None:
    with tempfile.TemporaryDirectory() as source:
        files = {f"{kind_of(f)}/{each}.{kind_of(f)}": f for each, f in PACKAGES[name].items()}
        headers = sysconfig.get_path("include")
        project = PROJECT.format(name=name, files=" ".join(files), headers=headers)
        files |= {"CMakeLists.txt": project, "package.xml": MANIFEST.format(name=name)}
        for file, text in files.items():
            Path(source, file).parent.mkdir(exist_ok=True)
            Path(source, file).write_text(text + "\n")
        options = {
            "CMAKE_PREFIX_PATH": sys.prefix,
            "CMAKE_INSTALL_PREFIX": sys.prefix,
            "Python3_EXECUTABLE": sys.executable,
            "BUILD_TESTING": "OFF",
        }
        for arguments in (
            ["-B", "build", *(f"-D{key}={value}" for key, value in options.items())],
            ["--build", "build", "--target", "install", "--parallel", "2"],
        ):
            subprocess.run(
                [Path(sys.prefix, "bin", "cmake"), *arguments],
                cwd=source,
                env=os.environ | {"AMENT_PREFIX_PATH": sys.prefix},
                check=True,
                stdout=subprocess.DEVNULL,
            )


if __name__ == "__main__" and (wanted := [name for name in PACKAGES if not is_installed(name)]):
    if missing := missing_tools():
        print(f"{', '.join(wanted)} will be missing: they need {' and '.join(missing)}.")
    else:
        print(f"Generating {', '.join(wanted)}; this takes a minute.", flush=True)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(install, wanted))
