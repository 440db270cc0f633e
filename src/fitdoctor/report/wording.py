"""The words and numbers that the summary and the page share."""

import math
from collections.abc import Mapping
from typing import Any

from fitdoctor.interface import on_command_line
from fitdoctor.losses import metric_named
from fitdoctor.text import capital, number, span

Record = Mapping[str, Any]

MODEL_NAMES = {
    "linear": "linear model",
    "ridge": "ridge regression",
    "lasso": "lasso regression",
    "elastic_net": "elastic-net regression",
    "logistic": "logistic regression",
    "log_linear": "linear model of the log",
    "additive": "additive model",
    "kernel": "kernel model",
    "mlp": "neural network",
    "boosting": "boosted trees",
}
REASONS = {
    None: "as you gave it",
    "best": "the best of the tuned families; its score allows for the luck of being picked",
    "simplest": "the simplest of those that tied for best",
    "ridge": "chosen over no penalty, which tied, because a slight penalty is safer on new rows",
    "elastic_net": "chosen over the lasso, which tied, because it does not pick among similar columns by chance",
    "blend": "chosen because it beat the single model that we would otherwise pick",
}
NO_LOGS = ("log_target", False)
ACTIONS = {
    "more_penalty": "Use more penalty",
    "less_penalty": "Use less penalty",
    "scale": "Standardise the columns",
    "early_stopping": "Stop training early",
    "train_longer": "Train for longer",
    "equal_class_weights": "If you need true probabilities, drop the class weights",
    "log_target": "Predict the log of the target",
}


def score(record: Record, value: float | None, metric: str) -> str:
    """In the target's own form, where the metric has its units."""
    if value is None:
        return number(value)
    if metric == "error":
        return f"{value:.1%}" if not 0 < value < 0.0005 else f"{value:.3%}"
    return span(value, record["target"].get("form", "number") if metric in ("rmse", "mae") else "number")


def typical(record: Record, loss: float | None) -> str:
    """A squared loss as the summary shows it: as the typical miss, or as the Brier score."""
    regression = record["task"] == "regression" and loss is not None
    return score(record, math.sqrt(max(loss or 0, 0)), "rmse") if regression else number(loss)


def settings_text(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        # A mix just short of 1 is no lasso, and must not be rounded to one.
        digits = 2 - math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 3
        return f"{value:.{digits}g}"

    return ", ".join(f"{name}={shown(value)}" for name, value in settings.items()) or "as given"


def model_name(record: Record, name: str) -> str:
    text = MODEL_NAMES.get(name, name)
    for_classes = record["task"] == "classification" and name in ("ridge", "lasso", "elastic_net")
    return text.replace("regression", "logistic regression") if for_classes else text


def blend_text(record: Record, weights: Mapping[str, float]) -> str:
    return "a blend of " + ", ".join(f"{share:.0%} {model_name(record, name)}" for name, share in weights.items())


def model_text(record: Record, model: Record) -> str:
    if model["name"] == "blend":
        return blend_text(record, {member["name"]: member["weight"] for member in model["params"]["members"]})
    name, shown = model_name(record, model["name"]), model["tuned"] or model["params"]
    if model["name"] in ("ridge", "lasso"):
        shown = {setting: value for setting, value in shown.items() if setting != "l1_ratio"}
    settings = settings_text({setting: value for setting, value in shown.items() if (setting, value) != NO_LOGS})
    return name if settings == "as given" or len(settings) > 80 else f"{name} ({settings})"


def shown_metrics(record: Record) -> list[str]:
    """The metric in the target's own units, and the user's if they chose another."""
    return [name for name in record["scores"] if name != record["loss"]]


def task_text(record: Record) -> str:
    classes = record["target"]["classes"]
    quantity = {"duration": "a duration", "date": "a date"}.get(record["target"].get("form"), "a quantity")
    return quantity if classes is None else f"one of {len(classes)} classes"


def score_heading(record: Record, metric: str) -> str:
    if metric == "rmse" and record["target"].get("form", "number") != "number":
        return f"Typical miss in {record['target']['name']} (RMSE)"
    if metric == "rmse":
        return f"Typical miss, in units of {record['target']['name']} (RMSE)"
    label = metric_named(metric).label
    return "Rows put in the wrong class" if metric == "error" else capital(label)


def estimate_text(record: Record, estimate: Record, metric: str) -> str:
    value, low, high = (score(record, estimate[end], metric) for end in ("value", "low", "high"))
    return f"{value} (95% range {low} to {high})"


def score_rows(record: Record, metric: str) -> list[tuple[str, str]]:
    scores = record["scores"][metric]
    guess = "the average" if record["task"] == "regression" else "the same"
    floor, best = (score(record, scores.get(key, scores["floor"]), metric) for key in ("floor", "reached"))
    # The floor leaves out the variance of the models that reach it, so none of them may have gone as low.
    lowest = [("floor: the best that we reached", floor)]
    if best != floor:
        lowest = [("floor: the lowest possible, estimated", f"{floor} (the best that we reached is {best})")]
    elif "reached" not in scores:
        lowest = [("floor: the lowest possible, estimated", floor)]
    return [
        (f"always guessing {guess}", score(record, scores["baseline"], metric)),
        ("this model, on validation rows", estimate_text(record, scores["cv"], metric)),
        ("this model, on its training rows", score(record, scores["train"], metric)),
        *lowest,
    ]


def shares_text(record: Record) -> str:
    parts, total = record["decomposition"], record["model"]["cv"]["value"]
    if total <= 0:
        return "The model made no error on the validation rows."
    if record["verdict"] == "no_signal":
        return "With no signal, the split of the error into parts would mean little."
    percents = [round(100 * parts[key] / total) for key in ("noise", "bias2", "variance")]
    percents[percents.index(max(percents))] += 100 - sum(percents)  # so that rounding leaves none over
    noise, bias, variance = percents
    loss = "squared error" if record["task"] == "regression" else "Brier score (squared error of its probabilities)"
    text = (
        f"Of the model's {loss}, {noise}% is the floor, {bias}% is missed "
        f"pattern (bias) and {variance}% is sensitivity to the training rows (variance)."
    )
    return f"{text} These shares are rough." if record["verdict"] == "unclear" else text


def change_text(record: Record, loss: float) -> str:
    """Another squared loss beside the model's own, in the target's units where it has any."""
    name = "typical miss" if record["task"] == "regression" else "Brier score"
    return f"{name} {typical(record, record['model']['cv']['value'])} -> {typical(record, loss)}"


def action_text(record: Record, step: Record) -> str:
    action, params = step["action"], dict(step["params"])
    if action in ("other_family", "average"):
        name = params.pop("model")
        other = (
            blend_text(record, params)
            if action == "average"
            else model_text(record, {"name": name, "tuned": params, "params": {}})
        )
        return f"Switch to {other}"
    if action == "more_rows":
        return f"Collect {'twice' if params['factor'] == 2 else str(params['factor']) + ' times'} the rows"
    what = action.replace("_", " ")
    text = ACTIONS.get(action) or (f"Use {what}" if what.endswith("s") else f"Use a {what}")
    return f"{text} ({settings_text(params)})" if params else text


def step_text(record: Record, step: Record) -> str:
    if step["gain"]["value"] is None:
        return f"{action_text(record, step)}: could not be scored"
    change = change_text(record, record["model"]["cv"]["value"] - step["gain"]["value"])
    return f"{action_text(record, step)}: {change}{'' if step['measured'] else ', as a forecast'}"


def change_to_paste(record: Record, step: Record) -> list[str]:
    """Flags where the command line diagnosed a built-in model, and otherwise the lines of code."""
    if step["flags"] and on_command_line() and record["model"]["name"] in (*MODEL_NAMES, "blend"):
        return [step["flags"]]
    return (step["code"] or "").splitlines()


def method_text(record: Record, opened: bool = False) -> str:
    plan, rows = record["plan"], record["rows"]
    folds = f"{plan['folds']} folds" + (f", {plan['repeats']} times over" if plan["repeats"] > 1 else "")
    if plan["forward_in_time"]:
        folds += ", forward in time"
    if plan["grouped"]:
        folds += ", keeping groups whole"
    sealed = f" {rows['test']:,} test rows {'were kept apart' if opened else 'stay sealed'}." if rows["test"] else ""
    return f"Validated on {plan['rows']:,} rows in {folds}.{sealed}"
