"""The extreme learning machine: a random hidden layer, and output weights by least squares."""

from __future__ import annotations

import inspect
import sys
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lidar_scene_elm.base.errors import MAX_NEURONS, InputError
from lidar_scene_elm.learn.hidden import HiddenLayer

ElmT = TypeVar("ElmT", bound="ELM")

_ROWS_AT_ONCE = 8192  # bounds the memory of the hidden layer's outputs
_SINGLE_PRECISION_FROM = 0.1  # a smaller penalty would drown in float32's rounding


class LeastSquares:
    """With regularisation it sums HᵀH and HᵀT. Without, it keeps the R of a QR of [H T].

    R gives the same pseudo-inverse solution as H itself, whereas HᵀH loses half the digits.
    """

    def __init__(self, regularisation: float) -> None:
        self._regularisation = regularisation
        self._left = self._right = np.empty((0, 0))

    def add(self, hidden: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """Overwrites `hidden`."""
        if (weights != 1).any():
            roots = np.sqrt(weights, dtype=hidden.dtype)[:, None]
            hidden *= roots
            targets = targets * roots
        neurons, first = hidden.shape[1], not self._left.size
        if not self._regularisation:
            earlier = [] if first else [[self._left, self._right]]
            stacked = np.block([*earlier, [hidden, targets]]).astype(float)
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
            self._left, self._right = triangle[:neurons, :neurons], triangle[:neurons, neurons:]
            return
        if first:
            self._left = self._regularisation * np.eye(neurons)
            self._right = np.zeros((neurons, targets.shape[1]))
        self._left += hidden.T @ hidden  # numpy sees the symmetry, and does half the work
        self._right += (targets.T @ hidden).T

    def solve(self) -> np.ndarray:
        if self._regularisation:
            return np.linalg.solve(self._left, self._right)
        return np.linalg.pinv(self._left, rcond=1e-12) @ self._right


class ELM:
    """Regression. Minimises sum(weight * |error|²) + regularisation * |output weights|².

    Zero regularisation gives the pseudo-inverse. With `standardise` the hidden layer is scaled to
    the first data that it sees; without, it is the classic uniform one. `hidden` supplies a layer.
    It follows scikit-learn's conventions for an estimator.
    """

    hidden_: HiddenLayer
    _estimator_type = "regressor"
    _sums: LeastSquares | None = None
    _output_weights: np.ndarray | None = None

    def __init__(
        self,
        neurons: int = 1000,
        activation: str = "relu",
        regularisation: float = 1.0,
        seed: int = 0,
        *,
        standardise: bool = True,
        hidden: HiddenLayer | None = None,
    ) -> None:
        self.neurons, self.activation, self.regularisation = neurons, activation, regularisation
        self.seed, self.standardise, self.hidden = seed, standardise, hidden

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: ElmT, **values: Any) -> ElmT:
        if unknown := values.keys() - self.get_params().keys():
            raise InputError(f"an ELM has no {min(unknown)}; it has {', '.join(self.get_params())}")
        vars(self).update(values)
        return self

    def __repr__(self) -> str:
        values = f"{self.neurons}, {self.activation!r}, {self.regularisation}, {self.seed}"
        return f"{type(self).__name__}({values})"

    def __sklearn_tags__(self) -> Any:
        utils = sys.modules["sklearn.utils"]  # only scikit-learn calls this

        kind = self._estimator_type
        own = utils.ClassifierTags() if kind == "classifier" else utils.RegressorTags()
        return utils.Tags(kind, utils.TargetTags(required=True), **{f"{kind}_tags": own})

    def fit(
        self: ElmT, inputs: ArrayLike, targets: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ElmT:
        """Forget earlier data, and fit rows of inputs to a target or a row of targets each."""
        self._sums = None
        self.partial_fit(inputs, targets, sample_weight)
        self.output_weights  # noqa: B018  (solves now, so that the first answer is not slow)
        return self

    def partial_fit(
        self: ElmT, inputs: ArrayLike, targets: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ElmT:
        """Add data. Memory does not grow with it."""
        rows: np.ndarray = np.asarray(inputs, self._precision)
        wanted: np.ndarray = np.asarray(targets, self._precision)
        shares = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, float)
        if rows.ndim != 2 or not 0 < len(rows) == len(wanted) == len(shares):
            raise InputError("expected rows of inputs, and as many targets and weights")
        if not (np.isfinite(wanted).all() and np.isfinite(shares).all()) or shares.min() < 0:
            raise InputError("targets and weights must be finite, and no weight negative")
        if self._sums is None:
            _check_finite(rows)
            self.hidden_ = (self.hidden or self._draw(rows)).astype(self._precision)
            self.n_features_in_ = len(self.hidden_.projection)
            self._sums = LeastSquares(self.regularisation)
        self._check(rows)
        self._target_shape, self._output_weights = wanted.shape[1:], None
        wanted = wanted.reshape(len(rows), -1)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self._sums.add(self.hidden_(rows[part]), wanted[part], shares[part])
        return self

    @property
    def output_weights(self) -> np.ndarray:
        if self._output_weights is None:
            if self._sums is None:
                raise InputError("the ELM has not been fitted")
            self._output_weights = self._sums.solve().astype(self._precision)
        return self._output_weights

    def outputs(self, inputs: ArrayLike) -> np.ndarray:
        """A row of outputs for one sample, or for each of many."""
        weights, rows = self.output_weights, np.asarray(inputs)
        self._check(rows)
        if rows.ndim == 1 or len(rows) <= _ROWS_AT_ONCE:
            return self.hidden_(rows) @ weights
        parts = range(0, len(rows), _ROWS_AT_ONCE)
        return np.concatenate([self.outputs(rows[at : at + _ROWS_AT_ONCE]) for at in parts])

    def predict(self, inputs: ArrayLike) -> np.ndarray:
        outputs = self.outputs(inputs)
        return outputs.reshape(outputs.shape[:-1] + self._target_shape)

    def score(
        self, inputs: ArrayLike, targets: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """R², as a mean over the targets' columns."""
        wanted, weights = np.asarray(targets, float), _as_weights(sample_weight)
        mean = np.average(wanted, 0, weights)
        error, spread = (
            np.average((wanted - each) ** 2, 0, weights) for each in (self.predict(inputs), mean)
        )
        return float(np.mean(1 - error / np.maximum(spread, 1e-300)))

    @property
    def _precision(self) -> type:
        if not 0 <= self.regularisation < np.inf:
            raise InputError(f"regularisation must be zero or more, not {self.regularisation}")
        return np.float32 if self.regularisation >= _SINGLE_PRECISION_FROM else np.float64

    def _check(self, rows: np.ndarray) -> None:
        count = self.n_features_in_
        if rows.shape[-1:] != (count,) or rows.dtype.kind not in "fiub":
            raise InputError(f"expected rows of {count} numbers, not {rows.shape} of {rows.dtype}")
        _check_finite(rows)

    def _draw(self, rows: np.ndarray) -> HiddenLayer:
        if not 1 <= self.neurons <= MAX_NEURONS:
            raise InputError(f"neurons must be between 1 and {MAX_NEURONS}, not {self.neurons}")
        rng = np.random.default_rng(self.seed)
        if self.standardise:
            return HiddenLayer.standardised(rows, self.neurons, self.activation, rng)
        return HiddenLayer.classic(rows.shape[1], self.neurons, self.activation, rng)


class ELMClassifier(ELM):
    """Classification: one output per class, and the largest wins."""

    classes_: np.ndarray
    _estimator_type = "classifier"

    def fit(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        balance: float = 0.0,
    ) -> ELMClassifier:
        """With `balance` 1 every class weighs the same; with 0 every sample does."""
        indices = np.unique(targets, return_inverse=True)[1].ravel()
        shares = class_weights(np.bincount(indices), balance)[indices]
        weights = _as_weights(sample_weight)
        return super().fit(inputs, targets, shares if weights is None else shares * weights)

    def partial_fit(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        classes: ArrayLike | None = None,
    ) -> ELMClassifier:
        """Name all `classes` in the first call, unless its targets hold every one."""
        if self._sums is None:
            self.classes_ = np.unique(targets if classes is None else classes)
        one_hot = np.asarray(targets).reshape(-1, 1) == self.classes_
        if not one_hot.any(axis=1).all():
            raise InputError("a target is not among the classes of the first call")
        return super().partial_fit(inputs, one_hot, sample_weight)

    def predict(self, inputs: ArrayLike) -> np.ndarray:
        winners = self.outputs(inputs).argmax(axis=-1)
        return self.classes_[winners]

    def decision_function(self, inputs: ArrayLike) -> np.ndarray:
        """A score for each class; of two classes, the second one's margin."""
        outputs = self.outputs(inputs)
        return outputs[..., 1] - outputs[..., 0] if len(self.classes_) == 2 else outputs

    def score(
        self, inputs: ArrayLike, targets: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy."""
        right = self.predict(inputs) == np.ravel(targets)
        return float(np.average(right, weights=_as_weights(sample_weight)))


def _as_weights(given: ArrayLike | None) -> np.ndarray | None:
    return None if given is None else np.asarray(given, float)


def _check_finite(rows: np.ndarray) -> None:
    if not np.isfinite(rows).all():
        raise InputError(
            "inputs must be finite; replace inf and nan, as with np.nan_to_num(X, nan=10, "
            "posinf=10), or give raw ranges to load_model().predict"
        )


def class_weights(counts: np.ndarray, balance: float) -> np.ndarray:
    """Weights that favour rare classes, with a mean of 1 over the samples."""
    weights = np.maximum(counts, 1.0) ** -balance
    return weights * counts.sum() / max(weights @ counts, 1e-12)
