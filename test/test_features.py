import numpy as np
import pytest
from plain_features import plain_features
from scenes import Observer, box_ranges, scans_of, tour

from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.scan.features import FEATURE_GROUPS, geometric_features
from lidar_scene_elm.scan.ring import BEARINGS


@pytest.fixture(scope="module")
def rings():
    scans = scans_of(tour(5, 80, field_of_view=360.0))
    return np.array([Observer().observe(scan).ring for scan in scans])


def named(features):
    values = np.split(np.sinh(features) / 3, np.cumsum([group.size for group in FEATURE_GROUPS]))
    return {group.name: each for group, each in zip(FEATURE_GROUPS, values, strict=False)}


def test_the_fast_features_are_the_plain_ones(rings):
    chosen = np.random.default_rng(0).choice(rings, 12)
    for ring, features in zip(chosen, geometric_features(chosen), strict=True):
        fast, plain = named(features), plain_features(ring.astype(float))
        assert list(fast) == list(plain)
        for name in fast:
            np.testing.assert_allclose(fast[name], plain[name], atol=0.003, err_msg=name)


def test_the_names_mean_what_they_say():
    groups = named(geometric_features(box_ranges(BEARINGS, 0.02, 0.02)[None])[0])
    assert sorted(groups["wall_distance"]) == pytest.approx([1, 1.5, 2, 3], abs=0.06)
    assert sorted(groups["wall_spacing"]) == pytest.approx([3.5, 4], abs=0.11)
    assert groups["ranges"][0] == pytest.approx(1.02, abs=0.01)


@pytest.mark.parametrize("turn, hand, least", [(90, 1, 0.995), (0, -1, 0.95), (1, 1, 0.95)])
def test_turning_and_mirroring_change_few_answers(rings, turn, hand, least):
    model, moved = load_model(), np.roll(rings, turn, axis=1)[:, ::hand].copy()
    before, after = (model.logits_from("surround", geometric_features(r)) for r in (rings, moved))
    assert np.mean(before.argmax(axis=1) == after.argmax(axis=1)) > least


@pytest.mark.parametrize("neurons", [1700, 2001])
def test_a_factored_layer_is_its_plain_matrix(neurons):
    rng = np.random.default_rng(neurons)
    rows = rng.standard_normal((50, 265))
    layer = HiddenLayer.standardised(rows, neurons, "relu", rng)
    blocks = np.split(layer.projection, layer.projection.shape[1] // len(layer.fan), axis=1)
    weights = np.hstack([block @ layer.fan for block in blocks])[:, :neurons]
    np.testing.assert_allclose(layer(rows), np.maximum(rows @ weights + layer.biases, 0), atol=1e-4)
