"""Builds tf2_msgs, vision_msgs and nav2_msgs with the real generators, where ROS came as wheels.

`make test` runs this once, and it installs them into the virtual environment.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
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
    "nav2_msgs": {"SpeedLimit": "std_msgs/Header header\nbool percentage\nfloat64 speed_limit"},
}

MANIFEST = """<package format="3">
<name>{name}</name><version>0.0.0</version><description>For tests</description>
<maintainer email="maintainers@example.org">maintainers</maintainer><license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group>
</package>"""
# The wheels' targets name the Python headers of the machine that built them.
PROJECT = """cmake_minimum_required(VERSION 3.21)
project({name})
foreach(package ament_cmake rosidl_default_generators geometry_msgs)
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


def missing_tools():
    headers = Path(sysconfig.get_path("include"), "Python.h")
    found = {
        "a C++ compiler": shutil.which("c++"),
        "Python.h": headers.exists(),
        "rosidl": Path(sys.prefix, "share", "rosidl_default_generators").exists(),
    }
    return [name for name, present in found.items() if not present]


def install(folder):
    cmake = Path(sys.prefix, "bin", "cmake")
    for name, messages in PACKAGES.items():
        source, scratch = folder / name, folder / f"build_{name}"
        (source / "msg").mkdir(parents=True)
        for message, fields in messages.items():
            (source / "msg" / f"{message}.msg").write_text(fields + "\n")
        files = " ".join(f"msg/{message}.msg" for message in messages)
        project = PROJECT.format(name=name, files=files, headers=sysconfig.get_path("include"))
        (source / "CMakeLists.txt").write_text(project)
        (source / "package.xml").write_text(MANIFEST.format(name=name))
        options = {
            "CMAKE_PREFIX_PATH": sys.prefix,
            "CMAKE_INSTALL_PREFIX": sys.prefix,
            "Python3_EXECUTABLE": sys.executable,
            "BUILD_TESTING": "OFF",
        }
        for arguments in (
            ["-S", source, "-B", scratch, *(f"-D{key}={value}" for key, value in options.items())],
            ["--build", scratch, "--target", "install", "--parallel", "2"],
        ):
            tools = os.environ | {"AMENT_PREFIX_PATH": sys.prefix}
            subprocess.run([cmake, *arguments], env=tools, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__" and not all(map(find_spec, PACKAGES)):
    if missing := missing_tools():
        print(f"Some tests will skip: generating their messages needs {' and '.join(missing)}.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            install(Path(scratch))
