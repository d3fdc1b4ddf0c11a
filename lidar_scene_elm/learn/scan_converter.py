"""The converter applied to rings, so that one lidar's scans look like another's."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lidar_scene_elm.learn.archive import read_archive, write_archive
from lidar_scene_elm.learn.converter import Converter, ConverterSettings
from lidar_scene_elm.scan.clean import clean
from lidar_scene_elm.scan.ring import FAR, RING_SIZE

FORMAT_VERSION = 1
_LARGEST_FACTOR = 4.0  # by which a range may change; more is a wrong pair of lidars
_OUTLIER_SPREADS = 4.0  # beyond these, two beams have hit different things
_LEAST_SPREAD = 0.01  # so that near-equal lidars keep their pairs


@dataclass(frozen=True)
class ScanConverter:
    """Works on log ranges, where a lidar's gain is an offset and errors are relative."""

    converter: Converter

    @classmethod
    def fit(
        cls, sources: np.ndarray, targets: np.ndarray, settings: ConverterSettings
    ) -> ScanConverter:
        """Fit to pairs of uncleaned rings."""
        cleaned = np.array([clean(ring) for ring in sources])
        usable = (cleaned < FAR) & (targets < FAR)
        before, after = np.log(cleaned), np.log(np.minimum(targets, FAR))
        first = Converter.fit(before[:, None], after[:, None], settings, usable)
        # Beams that hit different things at an edge would dominate a sum of squares.
        errors = np.abs(first.convert(before[:, None])[:, 0] - after)
        usable &= errors < _OUTLIER_SPREADS * max(np.median(errors[usable]), _LEAST_SPREAD)
        return cls(Converter.fit(before[:, None], after[:, None], settings, usable))

    def __call__(self, ring: np.ndarray) -> np.ndarray:
        """Convert an uncleaned ring. Open space stays open."""
        cleaned = clean(ring)
        logs = np.log(cleaned)
        limit = np.log(_LARGEST_FACTOR, dtype=np.float32)
        change = np.clip(self.converter.convert(logs[None])[0] - logs, -limit, limit)
        return np.where(cleaned < FAR, cleaned * np.exp(change), ring).astype(np.float32)

    def save(self, path: Path) -> None:
        meta = {"radius": self.converter.radius}
        write_archive(path, "converter", FORMAT_VERSION, meta, self.converter.to_arrays())

    @classmethod
    def load(cls, path: str | Path) -> ScanConverter:
        with read_archive(Path(path).expanduser(), "converter", FORMAT_VERSION) as (meta, arrays):
            return cls(Converter.from_arrays(meta["radius"], arrays, 1, RING_SIZE))
