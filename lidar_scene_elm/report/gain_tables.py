"""The answers to a teacher's questions: are the taught places right, and did the rest get worse?"""

from __future__ import annotations

from lidar_scene_elm.report.tables import Table, score_tables
from lidar_scene_elm.training.scoring.gain import Gain

_SPOTS_SHOWN = 8
_RIGHT = 0.8  # of a spot's scans


def gain_tables(gain: Gain) -> list[Table]:
    columns = {"before": gain.before.scores(), "after": gain.after.scores()}
    scores = score_tables("The taught scans, which the saved model has seen", columns)[0]
    shown = [row for row in scores.rows if not row[0].startswith(("doors ann", "label", "calib"))]
    return [_spots(gain), Table(scores.title, shown), _kept(gain)]


def _spots(gain: Gain) -> Table:
    spots = [spot for spot in gain.spots() if spot.scans > 1]
    rows = [
        [
            f"{s.recording}, {s.time:.0f} s",
            s.truth,
            s.said,
            str(s.scans),
            f"{s.right_now / s.scans:.0%}",
        ]
        for s in spots[:_SPOTS_SHOWN]
    ]
    mended = sum(spot.right_now >= _RIGHT * spot.scans for spot in spots[:_SPOTS_SHOWN])
    title = (
        f"Are the taught places right now? {mended} of the {len(rows)} longest mistakes are gone"
    )
    if not spots:
        title = "The model made no lasting mistake in the taught scans"
    return Table(title, [["where", "taught", "said before", "scans", "right now"], *rows])


def _kept(gain: Gain) -> Table:
    rows = [
        [
            k.name,
            str(k.rows),
            f"{k.before / k.rows:.1%}",
            f"{k.after / k.rows:.1%}",
            k.lost_to if k.after < k.before else "",
        ]
        for k in gain.kept
    ]
    title = "Did the rest get worse? The stored examples, which stand for other buildings"
    return Table(title, [["", "count", "before", "after", "lost to"], *rows])
