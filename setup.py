from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "lidar_scene_elm"

setup(
    name=NAME,
    version=ElementTree.parse("package.xml").findtext("version"),
    description="Tells a robot whether it is in a room, a doorway or a corridor, from a 2D lidar.",
    maintainer="lidar_scene_elm maintainers",
    maintainer_email="maintainers@example.org",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["models/*.npz", "editor/page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    # From 0.11.7 on, rosbags brings backports.zstd, which recordings/bag.py uses too.
    install_requires=[
        "numpy>=1.21",
        "rosbags>=0.11.7",
        "mcap>=1.6",  # which reads chunks that have no message index
        "scipy",
        "scikit-image",
        "matplotlib",
        "pillow",
        "PyYAML",
        "aiohttp",
    ],
    extras_require={"test": ["pytest"], "filters": ["torch"]},
    zip_safe=False,
    entry_points={
        "console_scripts": [
            f"scene_classifier = {NAME}.nodes.main:scene_classifier",
            f"scene_places = {NAME}.nodes.main:scene_places",
            f"scene_speed_limit = {NAME}.nodes.main:scene_speed_limit",
            f"scene_trainer = {NAME}.nodes.main:scene_trainer",
            f"scene_elm = {NAME}.cli.main:main",
        ]
    },
)
