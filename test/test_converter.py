import numpy as np
import pytest
from scenes import rows_of, scans_of, tour, write_topics

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.learn.converter import Converter, ConverterSettings
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import write_bag

SCANS = scans_of(tour(5, 80, field_of_view=360.0))


def stretched(scan):
    gain = 1.5 + 0.2 * np.sin(np.radians(np.arange(360)))
    return scan._replace(stamp=scan.stamp + 0.02, ranges=scan.ranges * gain, range_max=30.0)


def errors_in(output):
    rows = (line.rsplit(maxsplit=2) for line in output.out.splitlines()[2:5])
    return {name.strip(): float(mean) for name, mean, _ in rows}


def test_a_known_non_linear_mapping_between_images_is_recovered():
    sources = np.random.default_rng(0).uniform(-1, 1, (2500, 5, 6))
    left = np.pad(sources, ((0, 0), (0, 0), (1, 0)), mode="edge")[..., :-1]
    targets = np.linspace(0.5, 1.5, 30).reshape(5, 6) * sources**2 + sources * left
    settings = ConverterSettings(radius=1, neurons=200, regularisation=0.01)
    converter = Converter.fit(sources[:2000], targets[:2000], settings)
    error = converter.convert(sources[2000:]) - targets[2000:]
    assert error.std() < 0.25 * targets.std(axis=0).mean()  # no linear map gets below 1
    assert converter.convert(sources[0]).shape == (5, 6)
    with pytest.raises(InputError, match="5 x 6"):
        converter.convert(np.ones((6, 5)))


@pytest.mark.slow
def test_a_second_lidar_can_use_the_first_ones_model(scene_elm, tmp_path):
    pairs = [[("/good", s.stamp, s), ("/cheap", s.stamp + 0.02, stretched(s))] for s in SCANS]
    both = write_topics(tmp_path / "both", [message for pair in pairs for message in pair])
    topics, path = ("--source-topic", "cheap", "--target-topic", "good"), tmp_path / "c.npz"
    errors = errors_in(scene_elm("convert", both, *topics, "-o", path))
    assert errors["converted"] < 0.2 * min(errors["cleaned input"], errors["neighbour mean"])

    def labels(scans, name, *options):
        write_bag(tmp_path / name, (Entry(scan.stamp, scan) for scan in scans))
        return np.array(
            [r["label"] for r in rows_of(scene_elm("classify", tmp_path / name, *options))]
        )

    elsewhere = scans_of(tour(6, 60, field_of_view=360.0))
    cheap, good = [stretched(scan) for scan in elsewhere], labels(elsewhere, "good")
    converted = labels(cheap, "converted", "--converter-path", path)
    assert np.mean(converted == good) > max(0.93, np.mean(labels(cheap, "plain") == good))


@pytest.mark.slow
def test_two_tables_are_paired_row_by_row(scene_elm, refusal, tmp_path):
    fronts = np.array([scan.ranges[90:271] for scan in SCANS[:400]])
    for name, ranges in (("source", 1.2 * fronts), ("target", fronts), ("short", fronts[:50])):
        np.savetxt(tmp_path / name, np.column_stack([np.ones(len(ranges)), ranges]))
    output = ("-o", tmp_path / "c.npz")
    errors = errors_in(scene_elm("convert", tmp_path / "source", tmp_path / "target", *output))
    assert errors["converted"] < 0.2 * errors["cleaned input"]
    converting = ("--converter-path", tmp_path / "c.npz")  # export writes what classic models read
    scene_elm("export", tmp_path / "source", *converting, "-o", tmp_path / "converted")
    converted, near = np.loadtxt(tmp_path / "converted")[:, 1:], fronts < 5
    assert np.median(np.abs(converted[near] - fronts[near])) < 0.02
    assert "400 rows" in refusal("convert", tmp_path / "source", tmp_path / "short", *output)
    assert "--source-topic" in refusal("convert", tmp_path / "source", *output)
