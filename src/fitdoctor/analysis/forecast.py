"""What the loss would be with more rows.

Quantile regressions map the shape of a learning curve so far to its fall ahead. `benchmarks/fit_forecast.py` fits
their constants, which are in forecast.json with their credit.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.variance import Response
from fitdoctor.analysis.verdict import Evidence
from fitdoctor.solvers.terms import monomials

FACTORS, QUANTILES = (2, 4, 10), (0.05, 0.5, 0.95)
DEGREE = 3
# Today's loss has a 95% interval, and the forecast a 90% one.
NARROWING = 1.645 / 1.96
# Shares of the loss that four times the rows must save to be worth collecting, or fall short of to be not worth it.
WORTHWHILE, NEGLIGIBLE = 0.10, 0.06
# A curve that rose by this share between two sizes is too uneven to carry on.
UNEVEN = 0.05


@dataclass(frozen=True)
class Forecast:
    factor: int
    value: float
    low: float
    high: float


def shape_terms(
    loss: np.ndarray, of_halves: np.ndarray, of_quarters: np.ndarray, train: np.ndarray, train_of_halves: np.ndarray
) -> np.ndarray:
    """The regressions' terms. Each input is a ratio, and bounded, so that any loss in any units has a place."""
    inputs = [
        np.tanh(1.5 * np.log(of_halves / loss)),
        np.tanh(1.5 * np.log(of_quarters / of_halves)),
        np.clip(1 - train / loss, 0, 1),
        np.tanh(2 * (train - train_of_halves) / loss),
    ]
    return np.column_stack([np.ones(len(loss)), monomials(np.column_stack(inputs), DEGREE)])


@cache
def _constants() -> np.ndarray:
    """(factors, quantiles, terms), for the log of today's loss over the future's."""
    return np.array(json.loads(files(__package__).joinpath("forecast.json").read_text("utf-8"))["constants"])


def _lowest(floor: float, stack: Response) -> np.ndarray:
    """The floor at each factor, if it kept falling as fast as the best mix did from half of the rows to all."""
    fall = np.fmin(stack.loss / stack.of_halves, 1) if stack.of_halves > 0 else 0.0
    return floor * fall ** np.log2(FACTORS)


def forecast(evidence: Evidence, floor: float, today: Estimate) -> list[Forecast]:
    """The loss at 2, 4 and 10 times the rows, with 90% intervals. NaN where smaller fits could not be made."""
    if today.value <= 0:
        return [Forecast(factor, 0.0, 0.0, 0.0) for factor in FACTORS]
    response = evidence.model
    curve = np.array(
        [response.loss, response.of_halves, response.of_quarters, response.train, response.train_of_halves]
    )
    terms = shape_terms(*(curve[:, None] + 1e-9 * today.value))[0]
    least, likely, most = np.sort(_constants() @ terms, axis=1).T
    with np.errstate(divide="ignore"):
        likely = np.minimum(likely, np.log(today.value / _lowest(floor, evidence.stack)))
    likely = np.maximum.accumulate(np.maximum(likely, 0))
    doubt = NARROWING * np.log(today.high / today.value)
    values = today.value * np.exp(-likely)
    lows = values * np.exp(-np.hypot(np.maximum(most - likely, 0), doubt))
    highs = values * np.exp(np.hypot(np.maximum(likely - least, 0), doubt))
    return [Forecast(factor, *map(float, row)) for factor, *row in zip(FACTORS, values, lows, highs, strict=True)]


def _by_the_curve(response: Response, today: float, forecasts: list[Forecast]) -> str:
    saved = 1 - forecasts[1].value / today if today > 0 else 0.0
    rose_earlier = response.of_halves > (1 + UNEVEN) * response.of_quarters
    falls_clearly = response.of_halves > (1 + 4 * UNEVEN) * response.loss
    uneven = response.loss > (1 + UNEVEN) * response.of_halves or (rose_earlier and not falls_clearly)
    if uneven or not (saved >= WORTHWHILE or saved < NEGLIGIBLE):
        return "cannot_tell"
    return "worth_collecting" if saved >= WORTHWHILE else "not_worth_collecting"


def outlook(evidence: Evidence, verdict: str, forecasts: list[Forecast]) -> tuple[str, Forecast | None]:
    """`worth_collecting`, `not_worth_collecting` or `cannot_tell`; and if the first, the fewest rows that are.

    It is settled here, with the verdict and the steps in view, so that the three cannot contradict each other.
    """
    if verdict == "no_signal":
        return "cannot_tell", None
    by_the_curve = _by_the_curve(evidence.model, evidence.loss, forecasts)
    if by_the_curve == "not_worth_collecting":
        # Variance that nothing else lowers calls for rows, whatever the curve says.
        disputed = verdict in ("overfit", "both") and not evidence.step_saves
        return "cannot_tell" if disputed else by_the_curve, None
    for_free = evidence.loss * (1 - evidence.step_saves)
    if evidence.step_saves and forecasts[1].value >= for_free:
        return "not_worth_collecting", None
    # Another model that went lower, though not measurably, may be the cheaper way.
    if by_the_curve == "cannot_tell" or (not evidence.step_saves and forecasts[1].value >= evidence.reached):
        return "cannot_tell", None
    return by_the_curve, next(each for each in forecasts if each.value < for_free)
