"""The first playback of each recording, which gives all that fitting needs."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.base.files import scratch_in, writing_scratch
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.playback import LabelledScan, classified, played
from lidar_scene_elm.recordings.recording import Labels, Recording, SourceSettings, open_recording
from lidar_scene_elm.scan.sweep import View
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.training.examples import INDEX, Examples, Source, encode
from lidar_scene_elm.training.grid_examples import GridCollector, GridExamples, bounded

_SCANS_AT_ONCE = 256  # that are encoded, in a few MB


class Findings(NamedTuple):
    """What the first pass gives beside the scene ELM's examples."""

    doors: GridExamples | None = None
    places: GridExamples | None = None  # for the place ELM
    before: Evaluation | None = None  # of the model that is adapted, on every labelled scan


class FirstPass(NamedTuple):
    source: SourceSettings
    lidar: LidarSettings
    pretrained: Model  # whose door ELM and place ELM are to be fine-tuned
    base: Model | None  # which is most often that same object

    def read(self, arguments: Sequence[str], examples: Examples) -> Findings:
        doors: list[GridExamples] = []
        places: list[GridExamples] = []
        evaluations = []
        with scratch_in() as scratch:
            work = partial(_encoded, self._without_replay_buffers(), examples.kind, scratch)
            for each in in_parallel(work, list(enumerate(arguments)), examples.workers):
                first = len(examples.index)
                for own, parts in ((doors, each.grid.doors), (places, each.grid.places)):
                    own += (part._replace(scans=part.scans + first) for part in parts)
                evaluations += [each.before] if each.before.tracks[0].times else []
                examples.start(each.source)
                examples.add_file(each.records, each.rows, each.labels)
        before = Evaluation.joined(self.base, evaluations) if self.base else None
        return Findings(bounded(doors), bounded(places), before)

    def usable_scans(
        self, recording: Recording, grid: GridCollector, before: Evaluation
    ) -> Iterator[tuple[int, LabelledScan]]:
        """Each with its number in the recording. `grid` and `before` are filled on the way."""
        pipeline = judged = Pipeline(self.pretrained, self.lidar)
        results = None
        if self.base and self.base is not self.pretrained:
            entries, copies = itertools.tee(recording.entries)
            recording, judged = recording._replace(entries=entries), Pipeline(self.base, self.lidar)
            results = played(copies, judged)
        for number, (seen, result) in enumerate(classified(recording, pipeline)):
            result = next(results)[1] if results else result
            if seen.observation.view is not View.NONE:
                grid.add(seen, pipeline)
                if self.base and seen.truth != UNKNOWN:
                    before.add(seen, result, judged)
                yield number, seen
        grid.settle()

    def _without_replay_buffers(self) -> FirstPass:
        bare = self.pretrained.without_replay_buffers()
        other = self.base and self.base.without_replay_buffers()
        return self._replace(pretrained=bare, base=bare if self.base is self.pretrained else other)


class _Encoded(NamedTuple):
    source: Source
    records: Path
    rows: np.ndarray  # of the index
    labels: list[str]
    grid: GridCollector
    before: Evaluation


def _encoded(first_pass: FirstPass, kind: str, folder: Path, job: tuple[int, str]) -> _Encoded:
    path, parts, grid = folder / str(job[0]), [np.zeros(0, INDEX)], GridCollector()
    labels: list[str] = []
    with open_recording(job[1], first_pass.source, Labels.REQUIRED) as recording:
        before = Evaluation(first_pass.pretrained.classes)
        before.start(recording.name)
        scans = first_pass.usable_scans(recording, grid, before)
        with writing_scratch():
            path.touch()
        while batch := dict(itertools.islice(scans, _SCANS_AT_ONCE)):
            records, index, truths = encode(kind, batch)
            with writing_scratch(), path.open("ab") as file:
                file.write(records.tobytes())
            parts.append(index)
            labels += map(sys.intern, truths)
    again = partial(open_recording, job[1], first_pass.source, Labels.IGNORED)
    source = Source(recording.name, again, first_pass.lidar)
    return _Encoded(source, path, np.concatenate(parts), labels, grid, before)
