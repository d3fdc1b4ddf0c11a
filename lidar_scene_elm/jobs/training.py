"""A whole training as the command and the trainer node do it: check, train, save, report."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lidar_scene_elm.base.cores import usable_cores
from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.learn.model_file import load_model, save_model
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings, paths_of
from lidar_scene_elm.report.tables import Table, as_text, gain_tables, score_tables
from lidar_scene_elm.training.recipe import TrainingSettings
from lidar_scene_elm.training.train import Trained, train


class TrainingJob(NamedTuple):
    recordings: Sequence[str]
    model_path: str
    from_model: str | None
    report_path: str | None
    settings: TrainingSettings
    source: SourceSettings
    lidar: LidarSettings

    def run(self) -> str:
        """Return the text to show."""
        check_outputs([self.report_path], paths_of(self.recordings), archive=self.model_path)
        base = None if self.from_model is None else load_model(self.from_model)
        trained = train(
            self.recordings, self.settings, self.source, self.lidar, base, usable_cores()
        )
        save_model(trained.model, self.model_path)
        tables, shown = held_out_tables(trained), trained.held_out
        if trained.gain:
            tables, shown = gain_tables(trained.gain) + tables, trained.gain.after
        summary = trained.gain.summary() if trained.gain else []
        if self.report_path:
            from lidar_scene_elm.report.drive_page import write_report

            title = f"Training of {Path(self.model_path).name}"
            write_report(self.report_path, title, tables, shown, summary=summary)
        parts = ["\n".join(summary), as_text(tables)] if summary else [as_text(tables)]
        return "\n\n".join([*parts, f"Saved {self.model_path}, trained on all labelled scans."])


def held_out_tables(trained: Trained) -> list[Table]:
    if not trained.held_out:
        counts = trained.model.trained_on[-1]["scans"]
        rows = [["class", "scans"], *([name, str(count)] for name, count in counts.items())]
        return [Table("No scores: no stretch was held out, or none is long enough to spare", rows)]
    columns = {"": trained.held_out.scores()}
    if trained.before:
        columns = {"before": trained.before.scores(), "after": columns[""]}
    note = (
        ", by a model that was not trained on them, as for places without labels"
        if trained.before
        else ""
    )
    return score_tables(f"Held-out stretches{note}", columns)
