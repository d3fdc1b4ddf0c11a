"""Fitting the CNN by gradient descent. Nothing else in the package needs torch."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from lidar_scene_elm.base.cores import counted
from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.learn import cnn
from lidar_scene_elm.learn.cnn import CNN, LAYERS
from lidar_scene_elm.training.shipped.windows import Windows

_PARTS, _PART = 2, 16  # of a batch, and windows in each
_RATE, _SMALL_RATE, _DECAY, _MOMENTUM = 0.012, 0.003, 0.03, 0.93  # of the kernels; of the rest
_WARM_UP_STEPS, _CHECKPOINT_STEPS = 50, 250
_FINE_TUNING_SHARE = 0.6  # of those rates
_CLASS_WEIGHTS = (1.0, 1.5, 1.6)  # of room, doorway and corridor
_MIDDLE_WEIGHT, _SHAPE_WEIGHT = 16.0, 0.5  # of those losses, beside 1 for the classes
_PEAK = (0.2, 0.16)  # metres: the spread of a door's middle, along its threshold and through it
# A robot asks most about its own spot.
_NEARNESS = 0.5 + np.exp(-(np.abs(cnn.CENTRES) ** 2) / 4)
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # half as fast again
_log = logging.getLogger(__name__)


class _Network:
    """The layers of learn/cnn.py, with weights that torch can change."""

    def __init__(self, start: CNN | None) -> None:
        self.kernels, self.biases = {}, {}
        for name, layer in LAYERS.items():
            gain = 0.1 if name == "last" else 1.3 if layer.relu else 0.8  # keeps sums near 1
            kernel = torch.nn.init.orthogonal_(torch.empty(layer.shape[::-1]), gain)
            self.kernels[name] = kernel.requires_grad_()
            self.biases[name] = torch.zeros(layer.outputs, requires_grad=True)
        self.biases["last"].data[cnn.DOOR_MIDDLE] = -5
        if start:
            for name in LAYERS:
                self.kernels[name].data = torch.tensor(start.weights[name].T).contiguous()
                self.biases[name].data = torch.tensor(start.biases[name])

    def __call__(self, inputs: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
            return cnn.forward(inputs, self._layer, _doubled)[0].float()

    def frozen(self) -> CNN:
        """Rounded as a model file holds it."""
        return CNN(
            {
                n: each.detach().T.half().float().contiguous().numpy()
                for n, each in self.kernels.items()
            },
            {name: each.detach().numpy() for name, each in self.biases.items()},
        )

    def _layer(self, name: str, x: Any) -> Any:
        inputs, outputs, size, stride, padding, dilation, relu = LAYERS[name]
        kernel = self.kernels[name].view(outputs, size, size, inputs).permute(0, 3, 1, 2)
        x = x.contiguous().permute(0, 3, 1, 2)
        x = functional.conv2d(x, kernel, self.biases[name], stride, padding, dilation)
        return (x.relu_() if relu else x).permute(0, 2, 3, 1)


def _doubled(x: Any) -> Any:
    return functional.interpolate(x.permute(0, 3, 1, 2), scale_factor=2.0).permute(0, 2, 3, 1)


def fit_cnn(windows: Windows, steps: int, seed: int, start: CNN | None, checkpoint: Path) -> CNN:
    """From `start`, or from random weights. A fit that was stopped resumes at its `checkpoint`.

    The kernels take orthogonalised steps (Muon), which needs fewer of them than Adam does.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # such small layers gain more from a thread for each part of a batch
    net, done, mean = _Network(start), 0, 0.0
    kernels = [kernel for name, kernel in net.kernels.items() if name != "last"]
    rest = [net.kernels["last"], *net.biases.values()]
    adam, speeds = torch.optim.Adam(rest, betas=(0.9, 0.99)), [torch.zeros_like(k) for k in kernels]
    tensors = [each.data for each in kernels + rest] + speeds
    if checkpoint.exists():
        done, saved, state = torch.load(checkpoint)
        adam.load_state_dict(state)
        for tensor, values in zip(tensors, saved, strict=True):
            tensor.copy_(values)
        _log.info("CNN: resuming after step %d", done)

    def slopes(part: Windows) -> list[Any]:
        loss = _loss(net(torch.from_numpy(cnn.INPUTS.take(part.levels, axis=0))), part)
        return [loss.detach(), *torch.autograd.grad(loss, kernels + rest)]

    def descend(kernel: Any, speed: Any, share: float) -> None:
        ahead = kernel.grad.lerp(speed.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
        kernel.data -= _RATE * share * (_orthogonal(ahead) + _DECAY * kernel.data)

    with ThreadPoolExecutor(_PARTS) as threads:
        for step in counted(range(done, steps), steps - done, "steps for the CNN"):
            rng = np.random.default_rng([seed, step])
            share = min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
            share *= _FINE_TUNING_SHARE if start else 1
            chosen = rng.integers(len(windows.levels), size=(_PARTS, _PART))
            parts = [_turned(Windows(*(each[own] for each in windows)), rng) for own in chosen]
            loss, *sums = map(sum, zip(*threads.map(slopes, parts), strict=True))
            for weights, slope in zip(kernels + rest, sums, strict=True):
                weights.grad = slope
            adam.param_groups[0]["lr"] = _SMALL_RATE * share
            adam.step()
            list(threads.map(descend, kernels, speeds, [share] * len(kernels)))
            mean += (float(loss) / _PARTS - mean) / min(step - done + 1, 300)
            if (step + 1) % max(steps // 10, 1) == 0:
                _log.info("CNN: the loss is %.4f", mean)
            if (step + 1) % _CHECKPOINT_STEPS == 0:
                with replacing(checkpoint) as draft:
                    torch.save((step + 1, tensors, adam.state_dict()), draft)
    return net.frozen()


def _orthogonal(x: Any) -> Any:
    """Roughly the nearest orthogonal matrix, by Newton-Schulz steps."""
    x = x / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x


def _turned(batch: Windows, rng: np.random.Generator) -> Windows:
    """By any quarter turn, and perhaps mirrored."""
    levels, classes, doors = batch
    if rng.random() < 0.5:
        levels, classes, doors = levels[:, ::-1], classes[:, ::-1], doors.conj()
    quarters = int(rng.integers(4))
    doors[..., :2] *= (-1j) ** quarters
    levels, classes = (np.rot90(each, quarters, (1, 2)).copy() for each in (levels, classes))
    return Windows(levels, classes, doors)


def _loss(last: Any, truth: Windows) -> Any:
    nearness, seen = torch.from_numpy(_NEARNESS).float(), torch.from_numpy(truth.classes >= 0)
    classes = functional.cross_entropy(
        last[..., cnn.CLASSES].permute(0, 3, 1, 2),
        torch.from_numpy(truth.classes).long(),
        torch.tensor(_CLASS_WEIGHTS),
        ignore_index=-1,
        reduction="none",
    )
    peaks, shapes = (torch.from_numpy(each) for each in _door_targets(truth.doors))
    middles = functional.binary_cross_entropy_with_logits(
        last[..., cnn.DOOR_MIDDLE], peaks, reduction="none"
    )
    middles = middles * (seen | (peaks < 0.02))  # a door that is still unseen may be guessed or not
    at_a_door = seen & (peaks > 0.15)
    errors = functional.smooth_l1_loss(
        last[at_a_door][:, cnn.OFFSET.start :], shapes[at_a_door], reduction="sum", beta=0.1
    )
    cells = ((classes + _MIDDLE_WEIGHT * middles) * nearness).mean()
    return cells + _SHAPE_WEIGHT * errors / (at_a_door.sum() + 1)


def _door_targets(doors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the peak and the shape of the nearest door."""
    centres = cnn.CENTRES.astype(np.complex64)
    doors = doors[:, : 1 + int((np.abs(doors[..., 0]) < 5).sum(axis=1).max())]
    nearest = np.abs(doors[:, None, None, :, 0] - centres[..., None]).argmin(axis=3)
    middle, along, width, depth = np.moveaxis(
        doors[np.arange(len(doors))[:, None, None], nearest], 3, 0
    )
    offset, twice = middle - centres, along**2
    local = offset * along.conj()
    peaks = np.exp(-((local.real / _PEAK[0]) ** 2 + (local.imag / _PEAK[1]) ** 2) / 2)
    shapes = [offset.real, offset.imag, twice.real, twice.imag, width.real, depth.real]
    return peaks.astype(np.float32), np.stack(shapes, axis=3)
