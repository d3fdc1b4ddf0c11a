import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.learn.elm import ELM, ELMClassifier
from lidar_scene_elm.learn.hidden import ACTIVATIONS

RNG = np.random.default_rng(0)
INPUTS = RNG.uniform(-1, 1, (600, 4))
TARGETS = np.column_stack([np.sin(2 * INPUTS[:, 0]), INPUTS[:, 1] * INPUTS[:, 2]])
WEIGHTS = RNG.uniform(0.2, 3, 600)


@pytest.mark.parametrize("penalty, tolerance", [(0.01, 1e-8), (5.0, 1e-3)])
def test_weights_are_the_ridge_solution(penalty, tolerance):
    elm = ELM(40, "tanh", penalty).fit(INPUTS, TARGETS, WEIGHTS)
    hidden = np.tanh(INPUTS @ elm.hidden_.weights + elm.hidden_.biases)
    roots = np.sqrt(WEIGHTS)[:, None]
    left = np.vstack([hidden * roots, np.sqrt(penalty) * np.eye(40)])
    right = np.vstack([TARGETS * roots, np.zeros((40, 2))])
    expected = np.linalg.lstsq(left, right, rcond=None)[0]
    np.testing.assert_allclose(elm.output_weights, expected, atol=tolerance)


@pytest.mark.parametrize("rows", [12, 600])
def test_no_regularisation_is_the_pseudo_inverse(rows):
    elm = ELM(20, "sigmoid", 0, standardise=False).fit(INPUTS[:rows], TARGETS[:rows])
    hidden = 1 / (1 + np.exp(-(INPUTS[:rows] @ elm.hidden_.weights + elm.hidden_.biases)))
    expected = np.linalg.pinv(hidden) @ TARGETS[:rows]
    np.testing.assert_allclose(elm.output_weights, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("penalty", [0, 0.01, 5.0])
def test_chunks_give_the_same_weights(penalty):
    whole = ELM(30, "tanh", penalty).fit(INPUTS, TARGETS, WEIGHTS)
    chunked = ELM(regularisation=penalty, hidden=whole.hidden_)
    for part in np.array_split(np.arange(600), [7, 8, 300]):
        chunked.partial_fit(INPUTS[part], TARGETS[part], WEIGHTS[part])
    np.testing.assert_allclose(chunked.output_weights, whole.output_weights, atol=1e-3)


@pytest.mark.parametrize(
    "name, expected",
    [
        ("sigmoid", [0.119203, 0.5, 0.622459]),
        ("sine", [-0.909297, 0, 0.479426]),
        ("hard_limit", [0, 1, 1]),
        ("triangular", [0, 1, 0.5]),
        ("radial_basis", [0.018316, 1, 0.778801]),
        ("tanh", [-0.964028, 0, 0.462117]),
        ("relu", [0, 0, 0.5]),
    ],
)
def test_activation_values(name, expected):
    np.testing.assert_allclose(ACTIVATIONS[name](np.array([-2, 0, 0.5])), expected, atol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_classifies_and_regresses(activation):
    names = np.where(INPUTS[:, 0] * INPUTS[:, 1] > 0, "same", "opposite")
    classifier = ELMClassifier(200, activation, 0.1).fit(INPUTS[:450, :2], names[:450])
    assert np.mean(classifier.predict(INPUTS[450:, :2]) == names[450:]) > 0.85
    regressor = ELM(200, activation, 0.1).fit(INPUTS[:450, :1], TARGETS[:450, 0])
    assert np.abs(regressor.predict(INPUTS[450:, :1]) - TARGETS[450:, 0]).mean() < 0.06


@pytest.mark.parametrize("neurons", [1200, 1203])
def test_a_factored_layer_answers_as_its_full_weights_do(neurons):
    inputs = np.random.default_rng(2).normal(3, 2, (300, 150))
    layer = ELM(neurons, "tanh").fit(inputs, inputs[:, 0]).hidden_
    assert layer.fan is not None and np.linalg.matrix_rank(layer.weights) == 150
    expected = np.tanh(inputs @ layer.weights + layer.biases)
    assert expected.shape == (300, neurons)
    np.testing.assert_allclose(layer(inputs), expected, atol=1e-4)
    np.testing.assert_allclose(layer(inputs[5]), expected[5], atol=1e-4)


def test_scikit_learn_can_clone_chain_score_and_search():
    names = np.where(INPUTS[:, 0] * INPUTS[:, 1] > 0, "same", "opposite")
    fitted = ELM(60, "tanh", 0.01, 3).fit(INPUTS, TARGETS)
    assert clone(fitted).get_params() == fitted.get_params() and is_regressor(fitted)
    assert not hasattr(clone(fitted), "hidden_") and is_classifier(ELMClassifier())
    expected = r2_score(TARGETS, fitted.predict(INPUTS), sample_weight=WEIGHTS)
    assert fitted.score(INPUTS, TARGETS, WEIGHTS) == pytest.approx(expected)
    chain = make_pipeline(StandardScaler(), ELMClassifier(200))
    assert cross_val_score(chain, INPUTS, names, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(chain, {"elmclassifier__neurons": [2, 200]}).fit(INPUTS, names)
    assert search.best_params_ == {"elmclassifier__neurons": 200} and search.best_score_ > 0.9


def test_the_seed_decides_the_result():
    first, again, other = (ELM(20, seed=seed).fit(INPUTS, TARGETS) for seed in (1, 1, 2))
    assert np.array_equal(first.output_weights, again.output_weights)
    assert not np.allclose(first.output_weights, other.output_weights)


def test_one_sample_gives_one_answer():
    elm = ELM(20).fit(INPUTS, TARGETS)
    np.testing.assert_allclose(elm.predict(INPUTS[3]), elm.predict(INPUTS)[3], atol=1e-5)


def test_balance_favours_the_rare_class():
    rare = INPUTS[:, 0] + np.random.default_rng(1).normal(0, 0.5, 600) > 1.1
    plain, balanced = (ELMClassifier(10).fit(INPUTS, rare, balance=each) for each in (0, 1))
    assert balanced.predict(INPUTS[rare]).mean() > plain.predict(INPUTS[rare]).mean() + 0.3


@pytest.mark.parametrize(
    "misuse, cause",
    [
        (lambda: ELM(10**6).fit(INPUTS, TARGETS), "neurons"),
        (lambda: ELM(regularisation=-1).fit(INPUTS, TARGETS), "regularisation"),
        (lambda: ELM(5, "step").fit(INPUTS, TARGETS), "activation"),
        (lambda: ELM(5).fit(INPUTS, TARGETS[:5]), "as many"),
        (lambda: ELM(5).fit(INPUTS * np.nan, TARGETS), "finite"),
        (lambda: ELM(5).fit(INPUTS, TARGETS).predict([1, 2, 3, np.inf]), "nan_to_num"),
        (lambda: ELM(5).set_params(nerons=3), "no nerons"),
        (lambda: ELM(5).predict(INPUTS), "not been fitted"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


@pytest.mark.parametrize("inputs", [[1.0], [[1.0, 2.0, 3.0]], "abc", 5.0])
def test_the_wrong_number_of_inputs_is_named(inputs):
    elm = ELM(neurons=5).fit(np.eye(2), [0, 1])
    with pytest.raises(InputError, match="expected rows of 2 numbers"):
        elm.predict(inputs)
    with pytest.raises(InputError, match="expected rows of 2 numbers"):
        elm.partial_fit(np.eye(3), [0, 1, 2])
