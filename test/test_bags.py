"""Bags as people really record them."""

import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
from mcap.writer import IndexType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scenes import MCAP, SQLITE, box_scan, link, rows_of, tour, write_topics

from lidar_scene_elm import StaticTransform
from lidar_scene_elm.recordings.bag import _zstd, ros2_types
from lidar_scene_elm.recordings.recording import Labels, open_recording
from lidar_scene_elm.recordings.writer import to_message
from lidar_scene_elm.scan.messages import Odometry, Scan


def drive():
    """Topic, time and event of a drive whose mount and odometry both matter."""
    yield "/tf_static", 1.0, link("base_link", "laser", 90)
    entries = tour(5, 30, field_of_view=180.0)
    for time, event, _ in entries[1:240]:
        if isinstance(event, Scan):
            event = event._replace(angle_min=event.angle_min - np.pi / 2)
        yield "/scan" if isinstance(event, Scan) else "/odom", 1 + time - entries[0].time, event


@pytest.fixture
def classify(scene_elm):
    return lambda *arguments: rows_of(scene_elm("classify", *arguments))


@pytest.fixture
def plain(classify, tmp_path):
    return classify(write_topics(tmp_path / "plain", drive()))


@pytest.mark.parametrize(
    "storage, mode",
    [(SQLITE, None), (SQLITE, "FILE"), (SQLITE, "MESSAGE")]
    + [(MCAP, "FILE"), (MCAP, "MESSAGE"), (MCAP, "STORAGE")],
)
def test_storage_and_compression_do_not_matter(classify, plain, tmp_path, storage, mode):
    bag = write_topics(tmp_path / "bag", drive(), storage, mode and rosbag2.CompressionMode[mode])
    assert classify(bag) == plain
    (bag / "metadata.yaml").unlink()
    assert classify(bag) == classify(*bag.iterdir()) == plain


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_an_empty_storage_id_and_an_odd_name(classify, plain, tmp_path, storage):
    bag = write_topics(tmp_path / "bag", drive(), storage).rename(tmp_path / "run #1 = 50% ü?")
    text = (bag / "metadata.yaml").read_text()
    (bag / "metadata.yaml").write_text(text.replace("_identifier: ", "_identifier: '' #"))
    assert classify(bag) == classify(bag / "metadata.yaml") == plain


def test_a_split_bag_is_read_as_one(classify, plain, tmp_path):
    messages, folder = list(drive()), tmp_path / "split"
    folder.mkdir()
    for number in range(12):
        part = write_topics(tmp_path / f"run_{number}", messages[20 * number : 20 * number + 20])
        shutil.move(part / f"run_{number}.mcap", folder)
    assert classify(folder) == plain


def test_a_missing_part_is_named(refusal, tmp_path):
    bag = write_topics(tmp_path / "run_1", drive())
    (bag / "run_1.mcap").rename(bag / "run_0.mcap")
    assert "run_1.mcap is listed in metadata.yaml but is missing" in refusal("classify", bag)


def test_a_humble_bag_has_no_definitions(classify, plain, tmp_path):
    bag = write_topics(tmp_path / "bag", drive(), SQLITE)
    database = sqlite3.connect(bag / "bag.db3")
    database.executescript(
        "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
        "ALTER TABLE topics DROP COLUMN type_description_hash;"
        "INSERT INTO topics VALUES (9, '/own', 'own_msgs/msg/Thing', 'cdr', '');"
        "INSERT INTO messages VALUES (9999, 9, 2000000000, x'ff');"
    )
    database.close()
    assert classify(bag) == plain


def serialised(*, ros1):
    """Topic, type, nanoseconds and bytes."""
    types = get_typestore(Stores.ROS1_NOETIC)
    definition = "geometry_msgs/TransformStamped[] transforms"
    types.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    for topic, time, event in drive():
        message = to_message(event)
        for stamped in getattr(message, "transforms", [message]):
            stamped.header.seq = 0
        write = types.serialize_ros1 if ros1 else ros2_types().serialize_cdr
        kind = message.__msgtype__
        yield topic, kind, round(time * 1e9), bytes(write(message, kind))


def write_ros1(path, messages):
    connections = {}
    with rosbag1.Writer(path) as writer:
        for topic, kind, time, data in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic[1:], kind, msgdef="", md5sum="0")
            writer.write(connections[topic], time, data)
    return path


def test_a_ros1_bag(classify, plain, tmp_path):
    assert classify(write_ros1(tmp_path / "old.bag", serialised(ros1=True))) == plain


def test_the_old_type_of_tf_is_read_too(tmp_path):
    old = [
        (topic, kind.replace("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"), *rest)
        for topic, kind, *rest in serialised(ros1=True)
    ]
    with open_recording(write_ros1(tmp_path / "old.bag", old)) as recording:
        assert any(isinstance(entry.event, StaticTransform) for entry in recording.entries)


def test_a_last_part_that_was_not_closed_is_read_too(scene_elm, plain, tmp_path):
    messages, folder = list(serialised(ros1=True)), tmp_path / "split"
    folder.mkdir()
    write_ros1(folder / "run_2026-01-01-10-00-00_0.bag", messages[:100])
    content = write_ros1(tmp_path / "whole.bag", messages[100:]).read_bytes()
    at = content.index(b"index_pos=") + 10
    index = int.from_bytes(content[at : at + 8], "little")
    (folder / "run_2026-01-01-10-05-00_1.bag.active").write_bytes(
        content[:at] + bytes(8) + content[at + 8 : index - 9]
    )
    output = scene_elm("classify", folder)
    assert rows_of(output) == plain and "_1.bag.active was not closed" in output.err


@pytest.mark.parametrize(
    "encoding, options",
    [
        ("cdr", {"index_types": IndexType.CHUNK}),
        ("cdr", {"index_types": IndexType.NONE, "use_statistics": False}),
        ("cdr", {"use_chunking": False}),
        ("cdr", {"repeat_schemas": False}),
        ("cdr", {"repeat_channels": False}),
        ("ros1", {}),
    ],
)
def test_every_sound_mcap_is_read_whole(classify, plain, tmp_path, encoding, options):
    with (tmp_path / "run.mcap").open("wb") as file:
        writer, channels = Writer(file, chunk_size=20_000, **options), {}
        writer.start("ros1" if encoding == "ros1" else "")
        for topic, kind, time, data in serialised(ros1=encoding == "ros1"):
            if topic not in channels:
                name = kind.replace("/msg", "") if encoding == "ros1" else kind
                schema = writer.register_schema(name, "unknown", b"")
                channels[topic] = writer.register_channel(topic, encoding, schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    assert classify(tmp_path / "run.mcap") == plain


def test_dated_parts_are_one_recording_and_a_gap_is_named(scene_elm, plain, tmp_path):
    messages, folder = list(drive()), tmp_path / "dated"
    folder.mkdir()
    for n in range(12):
        (part,) = write_topics(tmp_path / f"{n}", messages[20 * n : 20 * n + 20]).glob("*.mcap")
        part.rename(folder / f"{n}_run_2026_05_23-10_{n:02}_00.mcap")
    assert rows_of(scene_elm("classify", folder)) == plain
    next(folder.glob("4_*")).unlink()
    assert "part 4 is missing" in scene_elm("classify", folder).err


def test_an_unknown_definition_is_no_damage_and_lost_messages_are_named(scene_elm, plain, tmp_path):
    bag = write_topics(tmp_path / "bag", drive(), SQLITE)
    database = sqlite3.connect(bag / "bag.db3")
    database.executescript("UPDATE message_definitions SET encoding = 'unknown'")
    assert rows_of(scene_elm("classify", bag)) == plain
    database.executescript("DELETE FROM messages WHERE id > 200")
    database.close()
    assert "lists 240 messages, and its files hold 200" in scene_elm("classify", bag).err


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_messages_recorded_at_time_zero(classify, tmp_path, storage):
    rows = classify(write_topics(tmp_path / "bag", [("/scan", 0, box_scan())] * 5, storage))
    assert [row["label"] for row in rows] == ["room"] * 5


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_camera_topics_are_neither_decoded_nor_held(tmp_path, storage):
    def images(writer):
        camera = writer.add_connection("/image", "sensor_msgs/msg/Image", typestore=ros2_types())
        for number in range(40):
            writer.write(camera, 10**9 + number * 10**8, b"\xff" * 2**20)  # cannot be decoded

    bag = write_topics(tmp_path / "bag", drive(), storage, extra=images)
    tracemalloc.start()
    with open_recording(str(bag), labels=Labels.IGNORED) as recording:
        assert sum(isinstance(entry.event, Scan) for entry in recording.entries) == 119
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20


@pytest.mark.parametrize("storage, command", [(MCAP, "mcap recover"), (SQLITE, ".recover")])
@pytest.mark.parametrize("packed", [False, True])
def test_a_truncated_file_is_named_with_its_remedy(refusal, tmp_path, storage, command, packed):
    (file,) = write_topics(tmp_path / "bag", drive(), storage).glob("bag.*")
    content = file.read_bytes()
    if packed:
        file.unlink()
        file, content = file.with_name(file.name + ".zstd"), _zstd().compress(content)
    file.write_bytes(content[: len(content) // 2])
    line = refusal("classify", tmp_path / "bag")
    assert file.name in line and command in line


def test_topics_are_chosen_or_listed(classify, refusal, tmp_path):
    scan, pose = box_scan(), Odometry(0, 0, 0, 0)
    only = write_topics(tmp_path / "only", [("/laser", 1, scan), ("/wheels", 1, pose)])
    usual = write_topics(tmp_path / "usual", [("/a", 1, scan), ("/a", 2, scan), ("/scan", 1, scan)])
    two = write_topics(tmp_path / "two", [("/a", 1, scan), ("/b", 1, scan), ("/b", 2, scan)])
    poses = write_topics(tmp_path / "poses", [("/scan", 1, scan), ("/x", 1, pose), ("/y", 1, pose)])
    assert len(classify(only)) == len(classify(usual)) == 1
    assert "/a, /b with --scan-topic" in refusal("classify", two)
    assert len(classify(two, "--scan-topic", "b")) == 2
    assert "no LaserScan topic /c; it has /a, /b" in refusal("classify", two, "--scan-topic", "c")
    assert "/x, /y with --odom-topic" in refusal("classify", poses)
    assert classify(poses, "--odom-topic", "x") == classify(poses, "--odom-topic", "none")
    assert "no LaserScan" in refusal(
        "classify", write_topics(tmp_path / "blind", [("/odom", 1, pose)])
    )


def test_what_is_no_bag_is_named(refusal, tmp_path):
    assert "no such file" in refusal("classify", tmp_path / "missing")
    assert "not a bag" in refusal("classify", tmp_path)
    (tmp_path / "empty.mcap").touch()
    assert "empty.mcap" in refusal("classify", tmp_path)
