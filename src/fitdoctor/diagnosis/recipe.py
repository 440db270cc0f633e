"""What finalizing needs besides the table, as plain data."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier, VotingRegressor

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.study import Study
from fitdoctor.models import boosting, linear, log_linear, network, smooth
from fitdoctor.models.inner_groups import group_splitting_parts
from fitdoctor.models.predictors import is_built_in

ESTIMATORS = {
    name: kind
    for module in (boosting, linear, log_linear, network, smooth)
    for name, kind in vars(module).items()
    if name.endswith(("Regressor", "Classifier")) and not name.startswith("Native")
}


def describe(model: Any) -> dict[str, Any] | None:
    """A built-in model as plain data."""
    if not is_built_in(model):
        return None
    if hasattr(model, "estimators"):
        return {"members": [describe(member) for _, member in model.estimators], "weights": model.weights}
    return {"estimator": type(model).__name__, "params": plain(model.get_params())}


def rebuild(description: dict[str, Any]) -> Any:
    if "members" not in description:
        params = {
            name: tuple(value) if isinstance(value, list) else value for name, value in description["params"].items()
        }
        return ESTIMATORS[description["estimator"]](**params)
    members = [(f"member{at}", rebuild(each)) for at, each in enumerate(description["members"])]
    if description["members"][0]["estimator"].endswith("Regressor"):
        return VotingRegressor(members, weights=description["weights"])
    return VotingClassifier(members, voting="soft", weights=description["weights"])


def conformal_reach(misses: np.ndarray) -> np.ndarray:
    """The half-width at each percent, from 1 to 99, that holds that share of further misses like these."""
    sizes = np.append(np.sort(np.abs(misses)), np.inf)
    return sizes[np.ceil(np.arange(1, 100) * len(sizes) / 100).astype(int) - 1]


def _interval_reach(study: Study, tuned: Tuned) -> list[float | None] | None:
    if study.dataset.target.classes is not None:
        return None
    rows, predicted = study.held_out(tuned.corrected(study.loss))
    return plain(conformal_reach(predicted - study.dataset.target.values[rows]))


def make_recipe(
    intake: Intake, study: Study, subject: Tuned, lean: tuple[Tuned, dict[str, Any]] | None, selected: Collection[str]
) -> dict[str, Any]:
    """Rows are listed, so that no later audit can move them. `selected` are the columns that the model gets raw."""

    def option(tuned: Tuned, names: Any, cv: Any, inflation: float = 1.0) -> dict[str, Any]:
        ordered = study.dataset.in_own_order.names if tuned.contender.built_in else study.dataset.names
        reach = _interval_reach(study, tuned)
        return {
            "name": tuned.name,
            "model": describe(tuned.model),
            "features": [name for name in ordered if name in names],
            "cv": cv,
            "reach": reach and [each and each * inflation for each in reach],
        }

    options = {"diagnosed": option(subject, set(study.dataset.names), None)}
    if lean is not None:
        tuned, price = lean
        row = next(each for each in price["table"] if each["features"] == len(price["smallest"]))
        with_all = price["table"][-1]["value"]
        cv = {end: row[end] for end in ("value", "low", "high")}
        inflation = np.sqrt(row["value"] / with_all) if with_all else 1.0
        options["smallest"] = option(tuned, set(price["smallest"]), cv, inflation)
    return plain(
        {
            "test_rows": intake.test_rows,
            "test_groups": intake.test_groups,
            "groups": intake.groups if group_splitting_parts(subject.model) else None,
            "unused_rows": intake.unused_rows,
            "invalid_rows": intake.invalid_rows,
            "repairs": intake.dataset.repairs,
            "raw": sorted(selected),
            "options": options,
        }
    )
