import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as reference

import fitdoctor as fd


def test_worked_values():
    assert fd.metrics.half_mse([2.4, 4.2], [2.3, 4.1]) == approx(0.005)
    assert fd.metrics.error([1, 2, 0], [1, 2, 3]) == approx(1 / 3)
    assert fd.metrics.error(np.array([[1], [2], [0], [3]]), np.array([[1], [2], [1], [3]])) == 0.25
    assert fd.metrics.error(["hi", "lo"], ["hi", "hi"]) == 0.5


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mse", reference.mean_squared_error),
        ("rmse", reference.root_mean_squared_error),
        ("mae", reference.mean_absolute_error),
        ("r2", reference.r2_score),
    ],
)
def test_regression_metrics_equal_scikit_learns_for_any_column_shape(name, expected):
    y, predicted = np.random.default_rng(0).normal(size=(2, 30))
    for shapes in ((y, predicted), (y[:, None], predicted), (y, predicted[:, None])):
        assert getattr(fd.metrics, name)(*shapes) == approx(expected(y, predicted))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_probability_metrics_equal_scikit_learns_with_ties(classes, seed):
    rng = np.random.default_rng(seed)
    y = np.array(list("abcd"))[rng.integers(classes, size=60)]
    counts = rng.integers(1, 4, (60, classes))
    matrix = counts / counts.sum(axis=1, keepdims=True)
    given = matrix[:, 1] if classes == 2 else matrix
    for predicted in (matrix, given):
        assert fd.metrics.log_loss(y, predicted) == approx(reference.log_loss(y, matrix))
        assert fd.metrics.auc(y, predicted) == approx(reference.roc_auc_score(y, given, multi_class="ovr"))
        squares = np.square(matrix - (y[:, None] == np.unique(y))).sum(axis=1).mean()
        assert fd.metrics.brier(y, predicted) == approx(squares / 2 if classes == 2 else squares)


def test_r2_of_a_constant_target_is_a_number():
    assert (fd.metrics.r2([0.1] * 3, [0.1] * 3), fd.metrics.r2([0.1] * 3, [0, 0, 0])) == (1, 0)


@pytest.mark.parametrize(
    ("name", "y", "predicted", "cause"),
    [
        ("mse", [1, 2], [1, 2, 3], "one prediction per target"),
        ("mse", [1, np.nan], [1, 2], "finite"),
        ("error", [0, 1], [0.2, 0.9], "takes labels"),
        ("brier", [0, 1], [-2.0, 3.0], "probabilities"),
        ("auc", [1, 1], [0.2, 0.9], "two classes"),
        ("log_loss", ["a", "b", "c"], [0.2, 0.9, 0.1], "labels="),
    ],
)
def test_bad_input_is_refused(name, y, predicted, cause):
    with pytest.raises(fd.InputError, match=cause):
        getattr(fd.metrics, name)(y, predicted)


def test_an_unknown_metric_is_answered_with_all_that_suit_the_task():
    with pytest.raises(fd.InputError, match="'error', 'brier', 'log_loss', 'auc'"):
        fd.tune(fd.LinearClassifier(), np.arange(10.0), np.arange(10) % 2, metric="zzz")
