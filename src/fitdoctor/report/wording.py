"""The words and numbers that the summary and the page share."""

import math
from collections.abc import Mapping
from typing import Any

from fitdoctor.metrics import METRICS

Record = Mapping[str, Any]

MODEL_NAMES = {
    "linear": "linear model",
    "ridge": "ridge regression",
    "lasso": "lasso regression",
    "elastic_net": "elastic-net regression",
    "logistic": "logistic regression",
    "mlp": "neural network",
    "boosting": "boosted trees",
}
VERDICT_TITLES = {
    "underfit": "The model underfits",
    "overfit": "The model overfits",
    "both": "The model both underfits and overfits",
    "good": "The model fits well",
    "no_signal": "No signal found",
    "unclear": "Cannot tell",
}
MEANINGS = {
    "underfit": "It misses patterns that other models find in this table.",
    "overfit": "Its predictions depend too much on which rows it was trained on.",
    "both": "It misses some patterns, and its predictions also depend on which rows it was trained on.",
    "good": "Its error is close to the best that we could reach with these columns.",
    "no_signal": "No model that we tried did measurably better than always giving the same answer.",
    "unclear": "These rows are too few, or too uneven, to say whether the model underfits or overfits.",
}
ADVICE = {
    "underfit": "Use a more flexible model: a higher degree, less penalty, or more or deeper trees.",
    "overfit": "Hold the model back with more penalty or a simpler form, or give it more rows.",
    "both": "Try another kind of model: making this one more or less flexible trades one fault for the other.",
    "good": "More tuning is unlikely to gain much. To do better, look for new columns that bear on the target.",
    "no_signal": "Do not use this model. Look for other columns; a weak signal may also need more rows to show.",
    "unclear": "Treat the error as a range, prefer a simple model, and add rows if you can.",
}


def number(value: float | None, digits: int = 3) -> str:
    """Rounded to significant digits, without an exponent where people would not write one."""
    if value is None or not math.isfinite(value):
        return "unknown"
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0:
        return "0"
    if not 1e-4 <= abs(rounded) < 1e9:
        return f"{rounded:.{digits - 1}e}"
    return f"{rounded:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def score(value: float | None, metric: str) -> str:
    return f"{value:.1%}" if metric == "error" and value is not None else number(value)


def printable(text: str) -> str:
    """Control characters spelled out, so that a column's name cannot command the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def settings_text(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> Any:
        # A mix just short of 1 is no lasso, and must not be rounded to one.
        return (
            f"{value:.{2 - math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 3}g}"
            if isinstance(value, float)
            else value
        )

    return ", ".join(f"{name}={shown(value)}" for name, value in settings.items()) or "as given"


def model_name(record: Record, name: str) -> str:
    text = MODEL_NAMES.get(name, name)
    for_classes = record["task"] == "classification" and name in ("ridge", "lasso", "elastic_net")
    return text.replace("regression", "logistic regression") if for_classes else text


def model_text(record: Record, model: Record) -> str:
    name, shown = model_name(record, model["name"]), model["tuned"] or model["params"]
    if model["name"] in ("ridge", "lasso"):
        shown = {setting: value for setting, value in shown.items() if setting != "l1_ratio"}
    settings = settings_text(shown)
    return name if settings == "as given" or len(settings) > 80 else f"{name} ({settings})"


def shown_metrics(record: Record) -> list[str]:
    """The metric in the target's own units, and the user's if they chose another."""
    return [name for name in record["scores"] if name != record["loss"]]


def task_text(record: Record) -> str:
    classes = record["target"]["classes"]
    return "a quantity" if classes is None else f"one of {len(classes)} classes"


def score_heading(record: Record, metric: str) -> str:
    if metric == "rmse":
        return f"Typical miss, in units of {record['target']['name']} (RMSE)"
    label = METRICS[metric].label
    return "Rows put in the wrong class" if metric == "error" else label[0].upper() + label[1:]


def score_rows(record: Record, metric: str) -> list[tuple[str, str]]:
    scores = record["scores"][metric]
    value, low, high = (score(scores["cv"][end], metric) for end in ("value", "low", "high"))
    guess = "the average" if record["task"] == "regression" else "the same"
    return [
        (f"always guessing {guess}", score(scores["baseline"], metric)),
        ("this model, on validation rows", f"{value} (95% range {low} to {high})"),
        ("this model, on its training rows", score(scores["train"], metric)),
        ("floor: the best that we could reach", score(scores["floor"], metric)),
    ]


def shares_text(record: Record) -> str:
    parts, total = record["decomposition"], record["model"]["cv"]["value"]
    if total <= 0:
        return "The model made no error on the validation rows."
    loss = "squared error" if record["task"] == "regression" else "Brier score (squared error of its probabilities)"
    return (
        f"Of the model's {loss}, {parts['noise'] / total:.0%} is the floor, {parts['bias2'] / total:.0%} is missed "
        f"pattern (bias) and {parts['variance'] / total:.0%} is sensitivity to the training rows (variance)."
    )


def advice(record: Record) -> str:
    """What the verdict calls for, and a tuned model that did clearly better, if one did."""
    text = ADVICE[record["verdict"]]
    rival = min(record["candidates"], key=lambda each: each["cv"]["value"], default=None)
    own = record["model"]["cv"]["value"]
    if rival and record["verdict"] in ("underfit", "overfit", "both") and rival["cv"]["value"] < 0.9 * own:
        gain = 1 - rival["cv"]["value"] / own
        text += f" On the same folds, {model_text(record, rival)} had {gain:.0%} less squared error."
    return text


def method_text(record: Record) -> str:
    plan, rows = record["plan"], record["rows"]
    folds = f"{plan['folds']} folds" + (f", {plan['repeats']} times over" if plan["repeats"] > 1 else "")
    folds += ", forward in time" * plan["forward_in_time"] + ", keeping groups whole" * plan["grouped"]
    sealed = f" {rows['test']:,} test rows stay sealed." if rows["test"] else ""
    return f"Validated on {rows['used'] - rows['test']:,} rows in {folds}.{sealed}"
