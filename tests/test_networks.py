import os
import signal
import threading
import time

import numpy as np
import pytest
from pytest import approx
from scipy.special import logsumexp
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitdoctor as fd
from fitdoctor.solvers.network import Network, Workspace, run_batches
from tests.data import CENTRES, linear_table, mixed_table, parabola, six_clusters, train_and_validation


def objective(network, weights, x, y, l2):
    """The stated objective, written plainly in float64."""
    *hidden, (matrix, bias) = network.layers(weights)
    for inner, inner_bias in hidden:
        x = np.maximum(x @ inner + inner_bias, 0)
    outputs = x @ matrix + bias
    if outputs.shape[1] == 1:
        loss = np.square(outputs[:, 0] - y)
    else:
        loss = logsumexp(outputs, axis=1) - outputs[np.arange(len(y)), y.astype(int)]
    return loss.mean() + l2 * sum(np.square(inner).sum() for inner, _ in hidden)


def finite_differences(network, weights, *problem):
    nudges = 1e-7 * np.eye(len(weights))
    return (
        np.array(
            [objective(network, weights + h, *problem) - objective(network, weights - h, *problem) for h in nudges]
        )
        / 2e-7
    )


def small_problem(widths, rows):
    rng = np.random.default_rng(0)
    network = Network.glorot(widths, rng)
    network.weights[:] += rng.normal(0, 0.1, len(network.weights))
    y = rng.normal(size=rows) if widths[-1] == 1 else rng.integers(widths[-1], size=rows)
    return network, rng.normal(size=(rows, widths[0])).astype(np.float32), y.astype(np.float32)


@pytest.mark.parametrize("widths", [(3, 1), (2, 7, 1), (4, 9, 5, 3), (1, 3, 4, 5, 2)])
@pytest.mark.parametrize("rows", [1, 13, 150])
def test_gradients_match_finite_differences(widths, rows):
    network, x, y = small_problem(widths, rows)
    space, start, loss = Workspace.of(network, rows, 0.3), network.weights.astype(float), np.zeros(1)
    run_batches(network, space, x, y, np.arange(rows)[None], 0.01, loss)
    assert loss[0] / rows == approx(objective(network, start, x, y, 0), rel=1e-5)
    # After one step, Adam's mean is a tenth of the gradient.
    assert 10 * space.mean == approx(finite_differences(network, start, x, y, 0.3), abs=1e-5)


@pytest.mark.parametrize("outputs", [1, 3])
def test_steps_follow_adam_also_on_a_short_last_batch(outputs):
    network, x, y = small_problem((3, 6, 4, outputs), 20)
    weights, mean, square = network.weights.astype(float), 0, 0
    for step, start in enumerate([0, 8, 16] * 2, start=1):
        gradient = finite_differences(network, weights, x[start : start + 8], y[start : start + 8], 0.05)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        weights = weights - 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-7)
    run_batches(network, Workspace.of(network, 8, 0.05), x, y, np.tile(np.arange(20), (2, 1)), 0.01, np.zeros(2))
    assert network.weights == approx(weights, abs=2e-5)


def test_sorting_and_skipping_silent_units_changes_nothing():
    results = []
    for sort in (False, True):
        network, x, y = small_problem((3, 12, 9, 3), 16)
        for _, bias in network.layers()[:-1]:
            bias[:-1:2] = -100
        space = Workspace.of(network, 8, 0.01)
        for _ in range(3):
            run_batches(network, space, x, y, np.arange(16)[None], 0.01, np.zeros(1))
            if sort:
                network.sort_by_activity(x, [space.mean, space.square])
        results.append((network.outputs(x), space.live[1]))
    assert results[1][0] == approx(results[0][0], abs=1e-5)
    assert results[1][1] <= 6 < results[0][1]


def reference_network(**settings):
    return fd.MLPClassifier(learning_rate=0.01, epochs=1000, scale=False, **settings)


def median_errors(grid):
    cv = train_and_validation(800, 0.5, 0.2)
    table = fd.tune(
        reference_network(), *six_clusters(), grid | {"random_state": range(5)}, cv=cv, metric="error"
    ).table
    return table.groupby("l2")[["train", "cv"]].median()


def test_the_reference_clusters_are_the_published_ones():
    (X, y), ((train, validation),) = six_clusters(), train_and_validation(800, 0.5, 0.2)
    nearest = np.square(X[:, None] - CENTRES).sum(axis=2).argmin(axis=1)
    assert (len(train), len(validation)) == (400, 320)
    assert (fd.metrics.error(y, nearest), fd.metrics.error(y[validation], nearest[validation])) == (0.08375, 0.06875)


def test_a_small_network_reaches_the_published_range():
    assert median_errors({"hidden": [6], "l2": [0]}).to_numpy() == approx(0.07, abs=0.02)


def test_the_penalty_sweep_reaches_the_published_ranges():
    errors = median_errors({"hidden": [(120, 40)], "l2": [0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3]})
    assert errors.train[0] <= 0.04 and errors.cv[0] >= 0.09
    assert list(errors.loc[0.1]) == approx([0.07, 0.07], abs=0.02)
    assert errors.cv.idxmin() >= 0.01


def test_the_large_unpenalised_network_is_overfit():
    diagnosis = fd.diagnose(*six_clusters(), model=reference_network(hidden=(120, 40)))
    assert diagnosis.verdict == "overfit"
    assert diagnosis.to_dict()["scores"]["error"]["floor"] == approx(0.08, abs=0.015)


@pytest.mark.parametrize(("hidden", "counts"), [((120, 40), [360, 4840, 246]), (6, [18, 42])])
def test_the_summary_counts_weights_per_layer(hidden, counts):
    assert list(fd.MLPClassifier(hidden, epochs=1).fit(*six_clusters()).summary().weights) == counts


def test_defaults_work_on_raw_values():
    X, y = parabola(400)
    X, y = 1e4 * X + 1e7, 1e9 + 1e6 * y
    model = fd.MLPRegressor(random_state=0).fit(X[:300], y[:300], validation=(X[300:], y[300:]))
    assert model.history_.validation.iloc[-1] == approx(fd.metrics.mse(y[300:], model.predict(X[300:])), rel=1e-4)
    assert list(model.history_.iloc[-1]) == approx([1e12, 1e12], rel=0.3)
    assert fd.tune(fd.MLPClassifier(), *load_wine(return_X_y=True), {}, metric="error").table.cv[0] < 0.05


def test_early_stopping_restores_the_best_weights():
    X, y = linear_table(200, 10, noise=5)
    model = fd.MLPRegressor(learning_rate=0.01, epochs=2000, early_stopping=True, random_state=0)
    history = model.fit(X[:100], y[:100], validation=(X[100:], y[100:])).history_
    assert history.validation.idxmin() < len(history) < 500
    assert fd.metrics.mse(y[100:], model.predict(X[100:])) == approx(history.validation.min(), rel=1e-4)
    assert history.validation.iloc[-1] > 1.1 * history.validation.min()


def test_divergence_fails_that_candidate_alone():
    X, y = parabola()
    grid = {"learning_rate": [0.01, 1e6], "scale": [True]}
    result = fd.tune(fd.MLPRegressor(epochs=20), X, y + 1e9, [grid, {"learning_rate": [1e6], "scale": [False]}])
    assert ["diverged" in status for status in result.table.status] == [False, True, True]
    assert result.best["learning_rate"] == 0.01


class Refitted(fd.MLPRegressor):
    """A subclass takes the general path."""


def test_results_do_not_depend_on_the_jobs_or_the_path():
    grid, (X, y) = {"hidden": [4, (8, 8)], "l2": [0, 0.1]}, mixed_table()
    runs = [(fd.MLPRegressor, 1), (fd.MLPRegressor, 3), (Refitted, 1)]
    first, *others = (fd.tune(kind(epochs=5), X, y, grid, n_jobs=jobs).to_dict() for kind, jobs in runs)
    assert others == [first, first]


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_stops_every_thread(jobs):
    X, y = parabola()
    fd.MLPRegressor(epochs=1).fit(X, y)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        fd.tune(fd.MLPRegressor((200, 200), epochs=10**6), X, y, {}, n_jobs=jobs)
    time.sleep(0.5)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.1


@pytest.mark.parametrize(
    "settings", [{"hidden": (4, 0)}, {"l2": -1}, {"learning_rate": 0}, {"epochs": 1.5}, {"hidden": (9000, 9000)}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(fd.InputError):
        fd.tune(fd.MLPRegressor(**settings), *parabola(), {})


@parametrize_with_checks([fd.MLPRegressor(), fd.MLPClassifier(), fd.MLPClassifier(early_stopping=True)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
