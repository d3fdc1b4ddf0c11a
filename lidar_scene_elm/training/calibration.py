"""The sharpness that turns an ELM's outputs into honest probabilities."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.learn.model import Head, Sample

_SHARPNESS_CHOICES = np.arange(0.5, 10.1, 0.25)


def calibrated(head: Head, held_out: Sample) -> float:
    """The sharpness under which labels that the ELM was not fitted to are most likely."""
    if len(set(held_out.labels.tolist())) < 2:
        return head.sharpness
    outputs = head.outputs(held_out.rows).astype(float)
    behind = outputs - outputs[np.arange(len(outputs)), held_out.labels][:, None]
    losses = [np.logaddexp.reduce(each * behind, axis=1).mean() for each in _SHARPNESS_CHOICES]
    return float(_SHARPNESS_CHOICES[np.argmin(losses)])
