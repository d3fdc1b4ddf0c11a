import itertools
import math

import numpy as np
import pytest

from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.learn.smoothing import NOMINAL_SPEED, Smoother, SmoothingSettings
from lidar_scene_elm.scoring.metrics import Answer, score

ROOM, DOOR, CORRIDOR = 5 * np.eye(3)


def changes(rate, *spans, **settings):
    """Each new label, with the time at which it comes."""
    smoother, labels = Smoother(SCENE_CLASSES), []
    given = SmoothingSettings(**settings)
    for logits, seconds in spans:
        for _ in range(round(seconds * rate)):
            smoother.add(logits.tolist(), NOMINAL_SPEED / rate, given)
            labels.append(smoother.decide(given).label)
    runs = itertools.groupby(enumerate(labels), lambda pair: pair[1])
    return [(label, next(run)[0] / rate) for label, run in runs]


@pytest.mark.parametrize("rate", [5, 10, 40])
def test_a_doorway_comes_at_once_and_the_next_place_too(rate):
    found = changes(rate, (CORRIDOR, 10), (DOOR, 1), (ROOM, 5))
    assert [label for label, _ in found] == ["corridor", "doorway", "room"]
    assert [time for _, time in found] == pytest.approx([0, 10, 11], abs=0.21)


@pytest.mark.parametrize("rate", [5, 40])
def test_flicker_between_places_is_stopped(rate):
    assert changes(rate, (ROOM, 5), (CORRIDOR, 0.6), (ROOM, 2)) == [("room", 0)]


def test_a_lasting_change_takes_as_long_at_any_rate():
    slow, fast = (changes(rate, (ROOM, 20), (CORRIDOR, 10))[1][1] for rate in (5, 40))
    assert slow == pytest.approx(fast, abs=0.21) and 20.5 < slow < 24


def test_smoothing_can_be_turned_off():
    assert len(changes(10, (ROOM, 1), (CORRIDOR, 0.1), (ROOM, 1), smoothing_seconds=0)) == 3


def test_low_confidence_is_unknown():
    assert changes(10, (np.array([1.0, 0, 0.9]), 1), min_confidence=0.6) == [("unknown", 0)]


def test_a_model_that_is_never_sure_does_not_keep_its_first_label():
    assert changes(10, (ROOM / 50, 3), (CORRIDOR / 50, 10))[-1][0] == "corridor"


def test_a_break_forgets():
    smoother, settings = Smoother(SCENE_CLASSES), SmoothingSettings()
    for logits, metres in [(ROOM, 0.05)] * 50 + [(CORRIDOR, math.inf)]:
        smoother.add(logits.tolist(), metres, settings)
        label = smoother.decide(settings).label
    assert label == "corridor"


@pytest.mark.parametrize("corridor, label", [(0.64, "room"), (0.66, "corridor")])
def test_hysteresis_is_a_prior_and_a_lead_of_its_size_takes_over(corridor, label):
    smoother, settings = Smoother(("room", "corridor")), SmoothingSettings(hysteresis=0.3)
    smoother.add([1.0, 0.0], 1e-9, settings)
    smoother.decide(settings)
    smoother.add([0.0, math.log(corridor / (1 - corridor))], 5.9, settings)
    decision = smoother.decide(settings)
    held = 1.3 * (1 - corridor) / (1.3 * (1 - corridor) + 0.7 * corridor)
    assert decision.label == label and decision.probabilities[0] == pytest.approx(held, abs=1e-3)


def test_scores_on_a_worked_example():
    names = {"r": "room", "d": "doorway", "c": "corridor", "?": "unknown"}
    truths, labels = "rrrrddcccd?r", "rdrrrdcc?cdr"
    pairs = zip(truths, labels, strict=True)
    scores = score([[Answer(names[truth], names[label], 0.9) for truth, label in pairs]])
    assert scores.confusion.tolist() == [[4, 1, 0, 0], [1, 1, 1, 0], [0, 0, 2, 1]]
    assert scores.accuracy == pytest.approx(7 / 11)
    assert scores.balanced_accuracy == pytest.approx((4 / 5 + 1 / 3 + 2 / 3) / 3)
    assert (scores.doors, scores.doors_found, scores.false_doors) == (2, 1, 1)
    assert (scores.label_changes, scores.true_changes) == (7, 4)
    assert scores.calibration_error == pytest.approx(0.9 - 7 / 11)
