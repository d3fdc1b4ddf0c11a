"""Places along a localised drive, and the rule of the speed limit."""

import itertools
import json
import math

import numpy as np
import pytest
from floors import CORRIDOR, DOORS, ROOMS, WAY, edit, localised, place_at
from scenes import link, rows_of

from lidar_scene_elm import InputError, Scan, load_model, load_places, open_recording
from lidar_scene_elm.places.navigation.localisation import Localisation
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.recordings.writer import Moving, write_bag
from lidar_scene_elm.scoring.metrics import Answer, score


def runs(values):
    return [value for value, _ in itertools.groupby(values)]


def test_the_name_is_steady_at_a_threshold_and_follows_a_jump(folder):
    where, names = Whereabouts(places := load_places(folder)), []
    for position in (ROOMS[0], *(DOORS[0] + 0.1j * np.sin(np.arange(50))), ROOMS[2], 20j, None):
        where.update(position)
        names.append(where.name)
    assert runs(names) == [*(place_at(places, ROOMS[n]).name for n in (0, 2)), "unknown"]
    assert names[-3] == place_at(places, ROOMS[2]).name


@pytest.mark.parametrize("prefix", ["", "one/"])
def test_classify_adds_the_place_and_its_class(scene_elm, folder, tmp_path, prefix):
    places = load_places(folder)
    edit(folder, place_at(places, ROOMS[0]), name="=kitchen")
    write_bag(tmp_path / "bag", localised(prefix=prefix))
    rows = rows_of(scene_elm("classify", tmp_path / "bag", "--places", folder))
    assert list(rows[0]) == ["time", "label", "confidence", "place", "place_class"]
    others = [place_at(places, point).name for point in (CORRIDOR, ROOMS[1])]
    assert runs(row["place"] for row in rows) == ["'=kitchen", *others]
    assert runs(row["place_class"] for row in rows) == [
        "room",
        "doorway",
        "corridor",
        "doorway",
        "room",
    ]
    assert np.abs(WAY[[row["place_class"] == "doorway" for row in rows]].imag - 2.3).max() < 0.42


@pytest.mark.slow
def test_a_localised_drive_trains_and_scores_with_no_key_presses(scene_elm, folder, tmp_path):
    edit(folder, place_at(load_places(folder), ROOMS[1]), **{"class": "lab"})
    write_bag(bag := tmp_path / "bag", localised())
    scene_elm("train", bag, "--places", folder, "--from", "shipped", "-o", tmp_path / "m.npz")
    assert load_model(tmp_path / "m.npz").classes == ("room", "doorway", "corridor", "lab")
    scores = json.loads(scene_elm("evaluate", bag, "--places", folder, "--json").out)
    assert (scores["doors_found"], scores["recall"]["lab"]) == (2, 0)


@pytest.mark.parametrize("command", ["classify", "evaluate"])
def test_a_bag_that_is_not_localised_is_told_so(refusal, bag, folder, command):
    assert "no map → base transforms" in refusal(command, bag, "--places", folder)
    assert "`scene_elm map` makes" in refusal(command, bag, "--places", bag)
    assert "holds the floors places" in refusal(command, bag, "--places", folder.parent)


def test_two_robots_in_one_tree_and_a_localiser_that_stops():
    ours, nobodys = Localisation(namespace="/b"), Localisation()
    for each in (ours, nobodys):
        for name, x in (("a", 1.0), ("b", 2.0)):
            each.add(
                [link("map", f"{name}/odom", 90), link(f"{name}/odom", f"{name}/base_link", x=x)],
                1,
                0.0,
            )
    assert ours.position("map", 1.0) == pytest.approx(2j)
    assert (
        nobodys.position("map", 1.0) is None
        and "one of a/base_link, b/base_link" in nobodys.problem
    )
    ours.add([link("b/odom", "b/base_link")], 1, 9.0)
    assert ours.position("map", 9.0) is None and "map → b/odom" in ours.problem


@pytest.mark.parametrize(
    "chains, x",
    [
        (["map a/odom a/base_link", "b/odom b/base_link"], None),
        (["map dock tag", "odom base_link"], None),
        (["map b/map b/odom b/base_link"], 3),
        (["map a/odom a/base_link", "map b/more b/odom b/base_link"], 3),
    ],
)
def test_a_robot_never_takes_another_frames_position(chains, x):
    localisation = Localisation(namespace="/b/lidar")
    for chain in chains:
        localisation.add([link(*pair, x=1.0) for pair in itertools.pairwise(chain.split())], 0, 0.0)
    assert localisation.position("map", 0.0) == x


def corrected(corrections, seconds=60):
    """At 10 Hz, the position and the doubt. `corrections` gives map → odom's x at each step."""
    localisation, answers = Localisation(), []
    for step in range(10 * seconds):
        links = [link("map", "odom", x=x) for x in corrections(step)]
        localisation.add([*links, link("odom", "base_link", y=step / 100)], 0, step / 10)
        position = localisation.position("map", step / 10)
        answers.append((position and round(position.real, 2), localisation.doubt()))
    return zip(*answers, strict=True)


def test_a_rare_correction_holds_until_it_has_really_stopped():
    xs, warnings = corrected(lambda step: [1.0] * (step % 80 == 0 and step < 300))
    assert set(xs[80:440]) == {1.0} and set(xs[441:]) == {None} and not any(warnings)


@pytest.mark.parametrize("first", [True, False], ids=["stand-in first", "localiser first"])
@pytest.mark.parametrize("other", [0.0, -3.0])
def test_of_two_localisers_the_one_that_corrects_is_followed(first, other):
    def both(step):
        real, stand_in = [2 + step / 1e6] * (step % 2), [other] * (step % 7 == 3 * (not first))
        return stand_in + real

    xs, warnings = corrected(both)
    assert set(xs[10:]) == {2.0} and "two localisers publish map → odom" in warnings[30]


@pytest.mark.parametrize("afterwards", [0.0, 5.0])
def test_a_localiser_that_jumps_or_strays_once_is_followed_and_not_doubted(afterwards):
    xs, warnings = corrected(
        lambda step: [9.0 if step == 50 else 2.0 if step < 450 else afterwards]
    )
    assert set(xs[51:450]) == {2.0} and set(xs[451:]) == {afterwards} and not any(warnings)


def test_classify_names_two_localisers(scene_elm, folder, tmp_path):
    entries = []
    for entry in localised():
        entries.append(entry)
        if isinstance(entry[1], Scan):
            rival = Moving(entry[0], link("map", "odom", x=30.0))
            entries.append((entry[0] + 1e-4, rival, entry[2]))
    write_bag(tmp_path / "bag", entries)
    printed = scene_elm("classify", tmp_path / "bag", "--places", folder)
    assert printed.err.count("two localisers") == 1
    assert len(runs([row["place"] for row in rows_of(printed)][2:])) == 3


def test_the_limit_falls_towards_a_door_and_is_never_zero():
    speeds = SpeedSettings(other_percents="Lift = 1%")
    limits = [speeds.wanted("corridor", metres) for metres in (math.inf, 1.5, 1.1, 0.7, 0)]
    assert limits == pytest.approx([100, 100, 65, 30, 30])
    assert [speeds.wanted(label, 0.2) for label in ("lift", "unknown", "new")] == [1, 25, 25]
    for wrong in ({"room_percent": 0}, {"other_percents": "lift=0"}, {"other_percents": "lift"}):
        with pytest.raises(InputError):
            SpeedSettings(**wrong)


@pytest.mark.accuracy
def test_the_places_of_a_real_drive(scene_elm, data, tmp_path):
    scene_elm("map", data / "localised" / "fr079", "-o", tmp_path)
    drive = data / "localised" / "fr079" / "drive"
    said = [
        row["place_class"] for row in rows_of(scene_elm("classify", drive, "--places", tmp_path))
    ]
    with open_recording(str(drive)) as recording:
        truths = [label for _, event, label in recording.entries if isinstance(event, Scan)]
    scores = score([[Answer(*pair, 1) for pair in zip(truths, said, strict=True)]])
    assert scores.accuracy > 0.985 and scores.balanced_accuracy > 0.945


def test_a_real_localiser_is_followed_when_it_corrects_close_to_a_stand_in():
    def real(step):
        return max(2 - step / 100, 0.05) if step < 250 else 1.5

    xs, warnings = corrected(lambda step: [real(step), 0.0])
    assert xs[10:] == pytest.approx([real(step) for step in range(10, len(xs))], abs=0.01)
    assert "two localisers" in warnings[-1]


def test_a_localiser_that_flips_between_two_hypotheses_is_one_and_takes_a_new_pose():
    localisation, xs = Localisation(), np.repeat([0, 3, 0, 3, 0, 3, 0, 3, 8], 5) + 1.0
    for step, x in enumerate(xs):
        localisation.add([link("map", "odom", x=x), link("odom", "base_link")], 0, step / 10)
        assert localisation.position("map", step / 10) == x and not localisation.doubt()
