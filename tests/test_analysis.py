"""The rules of `analysis`, branch by branch, on made-up numbers. Nothing here fits a model."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.optimize import minimize

from fitdoctor.analysis.choice import good_enough
from fitdoctor.analysis.comparison import all_pairs
from fitdoctor.analysis.floor import best_mix
from fitdoctor.analysis.forecast import FACTORS, Forecast, forecast, outlook
from fitdoctor.analysis.intervals import Estimate, difference
from fitdoctor.analysis.variance import Response
from fitdoctor.analysis.verdict import Decomposition, Evidence, against_given_floor, by_error_rate, decompose, verdict
from fitdoctor.plan import Structure, make_plan

NAN = np.nan
PLAN = make_plan(10, Structure(100), np.zeros(100), np.random.default_rng(0))
WEIGHTS = np.full(10, 0.1)
WOBBLE = np.resize([1.0, -1.0], 10)


def response(loss, variance=0.0, **changes):
    """Of a model whose variance falls as one over its rows, with no other change."""
    regular = Response(
        loss=loss,
        train=loss - 2 * variance,
        of_halves=loss + variance,
        of_quarters=loss + 3 * variance,
        between_halves=2 * variance,
        between_quarters=4 * variance,
        between_repeats=NAN,
        train_of_halves=loss - 3 * variance,
        unshared=0.0,
    )
    return replace(regular, **changes)


def around(value, width):
    return Estimate(value, value - width, value + width)


def evidence(loss, variance=0.0, reached=1.0, baseline=10.0, **changes):
    signal, excess = around(baseline - reached, 0.01), around(1 - reached / loss, 0.01)
    plain = Evidence(baseline, loss, response(loss, variance), response(reached), reached, signal, excess, units=500)
    return replace(plain, **changes)


VERDICTS = {
    "near the floor": ("good", evidence(1.05)),
    "near perfect beside the constant": ("good", evidence(0.05, reached=0.01)),
    "near the floor on too few rows": ("unclear", evidence(1.05, units=20)),
    "perhaps far from the floor": ("unclear", evidence(1.05, baseline=2, excess=around(0.05, 0.3))),
    "near perfect, but a step halves the loss": ("underfit", evidence(0.05, reached=0.01, step_saves=0.5)),
    "near the floor, with little of a weak signal": ("unclear", evidence(9.95, reached=9.5)),
    "the same, with a step": ("underfit", evidence(9.95, reached=9.5, step_saves=0.04)),
    "bias": ("underfit", evidence(3, 0.1)),
    "variance": ("overfit", evidence(3, 1.8)),
    "both": ("both", evidence(3, 1.0)),
    "bias that no model shows": ("unclear", evidence(3, 0.1, excess=around(0.6, 0.7))),
    "variance needs no other model": ("overfit", evidence(3, 1.8, excess=around(0.6, 0.7))),
    "no gain": ("no_signal", evidence(10.1, reached=9.9, signal=around(0.1, 0.3))),
    "no gain, but rows in order": ("unclear", evidence(10.1, reached=9.9, signal=around(0.1, 0.3), ranks=True)),
    "a small gain by twice its margin": ("good", evidence(9.85, reached=9.85, signal=around(0.15, 0.05))),
    "a small gain by its margin alone": ("no_signal", evidence(9.85, reached=9.85, signal=around(0.15, 0.1))),
    "a large gain, not proved": ("unclear", evidence(7, reached=7, signal=around(3, 4))),
    "worse than the constant, gain not proved": ("overfit", evidence(14, 7, reached=7, signal=around(3, 4))),
    "rows by heart, cured by stiffening": ("overfit", evidence(3, model=response(3, train=0), stiffening_saves=1.8)),
    "rows by heart, hardly cured": ("unclear", evidence(3, model=response(3, train=0), stiffening_saves=0.1)),
    "no halves, as wrong in training": ("underfit", evidence(3, model=response(3, NAN, train=2.9))),
    "no halves, and a gap": ("unclear", evidence(3, model=response(3, NAN, train=1.5))),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_the_verdict(case):
    expected, shown = VERDICTS[case]
    assert verdict(shown, decompose(shown)) == expected


def test_the_parts_are_never_negative_and_sum_to_the_loss():
    for loss, variance, reached in np.random.default_rng(0).uniform(0.01, 5, (200, 3)):
        parts = vars(decompose(evidence(loss, variance, min(reached, loss)))).values()
        assert min(parts) >= -1e-12 and sum(parts) == approx(loss)


def test_the_floor_is_what_was_reached_less_the_variance_in_it():
    assert decompose(evidence(3)) == Decomposition(bias2=2, variance=0, noise=1)
    assert decompose(evidence(3, stack=response(1, 0.2))).noise == approx(0.8)
    assert decompose(evidence(3, stack=response(1, 0.9))).noise == approx(0.5)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (response(3, 1), 1),
        (response(3, 1, between_quarters=2), 2),  # it did not fall before, so it does not now
        (response(3, 1, of_halves=3.5), 1.5),  # it falls by no more than the loss
        (response(3, 1, between_repeats=1.2), 1.2),
        (response(3, 1, between_repeats=0.1, unshared=0.2), 0.5),
        (response(3, 1, between_repeats=0.001, unshared=0.01), 1),  # repeats that are much alike say nothing
        (response(14, NAN, train=0), 4),  # beyond the constant
        (response(3, NAN, train=3), 0),
    ],
)
def test_the_variance_is_carried_on_within_its_bounds(shown, expected):
    assert shown.variance(baseline=10) == approx(expected)


def test_a_classifier_without_probabilities_goes_by_its_errors():
    saved = [around(0.3, 0.1), around(0.02, 0.1), around(0.02, 0.4), around(0.3, 0.4)]
    assert [by_error_rate("overfit", each) for each in saved] == ["overfit", "good", "unclear", "unclear"]
    assert by_error_rate("no_signal", saved[1]) == "no_signal"


def test_a_given_floor_is_taken_as_exact():
    judged = [against_given_floor(around(3, 0.5), floor, 0.1, 10) for floor in (1, 2.6, 2.9, 9.9)]
    assert judged == ["underfit", "unclear", "good", "good"]


def falling_to(at_four_times):
    return [Forecast(factor, value, 0, 9) for factor, value in zip(FACTORS, (2.9, at_four_times, 1), strict=True)]


@pytest.mark.parametrize(
    ("shown", "found", "at_four_times", "expected", "factor"),
    [
        (evidence(3, 1, reached=3), "overfit", 2, "worth_collecting", 2),
        (evidence(3, 1, step_saves=0.1), "overfit", 2, "worth_collecting", 4),
        (evidence(3, 1, step_saves=0.5), "overfit", 2, "not_worth_collecting", None),
        (evidence(3, 1), "overfit", 2, "cannot_tell", None),  # another model went lower
        (evidence(3, 0.1), "underfit", 2.9, "not_worth_collecting", None),
        (evidence(3, 1), "overfit", 2.9, "cannot_tell", None),
        (evidence(3, 1, reached=3), "overfit", 2.75, "cannot_tell", None),
        (evidence(3, reached=3, model=response(3, 1, of_halves=2.5)), "overfit", 2, "cannot_tell", None),
        (evidence(3, 1, reached=3), "no_signal", 2, "cannot_tell", None),
    ],
)
def test_the_outlook_for_more_rows(shown, found, at_four_times, expected, factor):
    answer, rows = outlook(shown, found, falling_to(at_four_times))
    assert (answer, rows and rows.factor) == (expected, factor)


def test_a_forecast_never_rises_nor_passes_a_floor_that_is_not_falling():
    for variance in (0, 0.1, 0.6):
        ahead = forecast(evidence(2, variance, reached=1.4), 1.4, around(2, 0.2))
        assert 2 >= ahead[0].value >= ahead[1].value >= ahead[2].value >= 1.4 - 1e-9
        assert all(each.low < each.value < each.high for each in ahead)
    assert forecast(evidence(2), 0, Estimate(0, 0, 0))[0] == Forecast(2, 0, 0, 0)


@pytest.mark.parametrize(
    ("rival", "baseline", "expected"),
    [
        (1.005 + 0 * WOBBLE, 2, True),  # negligible, though sure
        (1.02 + 0 * WOBBLE, 2, False),
        (1.02 + 0.1 * WOBBLE, 2, True),  # tolerable, and within its standard error
        (1.05 + 0.2 * WOBBLE, 2, False),
        (1.05 + 0.2 * WOBBLE, 100, True),  # nothing beside the constant
        (NAN * WOBBLE, 2, False),
    ],
)
def test_which_models_are_good_enough(rival, baseline, expected):
    shared = 0.3 * WOBBLE
    assert good_enough(np.column_stack([1 + shared, rival + shared]), WEIGHTS, PLAN, baseline).tolist() == [
        True,
        expected,
    ]


def test_a_difference_is_nadeau_and_bengios():
    gaps = np.random.default_rng(0).normal(size=10)
    error = np.sqrt((1 / 10 + 10 / 90) * gaps.var(ddof=1))
    found = difference(gaps, WEIGHTS, PLAN)
    assert (found.low, found.high) == approx(stats.t.interval(0.95, 9, gaps.mean(), error))


def test_pairs_are_corrected_by_holms_method():
    losses = 5 + np.random.default_rng(1).normal([0, 0.5, 1.5], 0.5, (10, 3))
    pairs = all_pairs(losses, WEIGHTS, PLAN)
    alone = np.array([all_pairs(losses[:, [pair.first, pair.second]], WEIGHTS, PLAN)[0].p for pair in pairs])
    expected = np.minimum(np.maximum.accumulate(np.sort(alone) * [3, 2, 1]), 1)
    assert sorted(pair.p for pair in pairs) == approx(expected)
    assert [(pair.first, pair.second) for pair in all_pairs(losses, WEIGHTS, PLAN, with_only=1)] == [(0, 1), (1, 2)]


def test_rounding_is_no_difference_and_a_wild_fold_hides_none():
    steady = 1 + 0.1 * WOBBLE
    assert not all_pairs(np.column_stack([steady, steady + 1e-9]), WEIGHTS, PLAN)[0].measurable
    assert all_pairs(np.column_stack([steady, [*[3] * 9, 1e6]]), WEIGHTS, PLAN)[0].measurable


@pytest.mark.parametrize("seed", range(5))
def test_the_best_mix_equals_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    missed = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 30)) + rng.normal(size=30)
    products, sums_to_one = missed @ missed.T / 30, {"type": "eq", "fun": lambda w: w.sum() - 1}
    general = minimize(
        lambda w: w @ products @ w, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=sums_to_one, tol=1e-12
    )
    assert best_mix(products) == approx(general.x, abs=1e-4)
    assert best_mix(np.diag([1.0, 0.0])).tolist() == [0, 1]
