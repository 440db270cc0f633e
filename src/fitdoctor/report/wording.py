"""The words and numbers that the summary and the page share."""

import math
from collections.abc import Mapping
from typing import Any

from fitdoctor.metrics import METRICS
from fitdoctor.text import capital, counted, number

Record = Mapping[str, Any]

NOTABLE_EXCESS = 0.10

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
    "no_signal": "No model that we tried was clearly better than always giving the same answer.",
    "unclear": "These rows are not enough to say how far the model is from the best that we could reach, or why.",
}
ADVICE = {
    "underfit": "More flexibility is called for, or new columns that make the pattern simpler.",
    "overfit": "No model that we tried does clearly better on these rows, so it would take more rows or fewer columns.",
    "both": "It would take more rows, or new columns that make the pattern simpler.",
    "good": "To do better, look for new columns that bear on the target.",
    "no_signal": "Do not use this model. Look for other columns; a weak signal may also need more rows to show.",
    "unclear": "Treat the error as a range, prefer a simple model, and add rows if you can.",
}
REASONS = {
    None: "as you gave it",
    "best": "the best of the tuned families; its score allows for the luck of being picked",
    "simplest": "the simplest of those that tied for best",
    "ridge": "chosen over no penalty, which tied, because a slight penalty is safer on new rows",
    "elastic_net": "chosen over the lasso, which tied, because it does not pick among similar columns by chance",
    "blend": "chosen because it beat the single model that we would otherwise pick",
}
ACTIONS = {
    "more_penalty": "Use more penalty",
    "less_penalty": "Use less penalty",
    "scale": "Standardise the columns",
    "early_stopping": "Stop training early",
    "train_longer": "Train for longer",
    "equal_class_weights": "Weigh the classes equally",
    "log_target": "Predict the log of the target",
    "more_rows": "Collect twice the rows",
}


def score(value: float | None, metric: str) -> str:
    return f"{value:.1%}" if metric == "error" and value is not None else number(value)


def _ranks_at_its_best(auc: Record) -> bool:
    return auc["floor"] - auc["cv"]["value"] < NOTABLE_EXCESS / 2 * (1 - auc["floor"])


def meaning(record: Record) -> str:
    """The verdict in a sentence."""
    parts, verdict = record["decomposition"], record["verdict"]
    if verdict == "good" and any(finding["code"] == "no_probabilities" for finding in record["findings"]):
        return "Its error rate is close to the best that we could reach with these columns."
    # Well above the floor, a model is good only because what it could still gain is tiny beside the baseline.
    if verdict == "good" and parts["bias2"] + parts["variance"] > NOTABLE_EXCESS * sum(parts.values()):
        return "What it could still gain is under 1% of the error of always giving the same answer."
    if verdict in ("underfit", "both") and (auc := record["scores"].get("auc")) and _ranks_at_its_best(auc):
        return "It ranks the rows about as well as any model that we tried, but its probabilities are off."
    if verdict == "underfit" and record["model"]["train"] < record["floor"]["value"] / 2:
        return "It fits its training rows, but errs on new ones in a steady way: its form suits this table badly."
    return MEANINGS[verdict]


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
    return "Rows put in the wrong class" if metric == "error" else capital(label)


def estimate_text(estimate: Record, metric: str) -> str:
    value, low, high = (score(estimate[end], metric) for end in ("value", "low", "high"))
    return f"{value} (95% range {low} to {high})"


def uneven_text(record: Record) -> str | None:
    """The subgroup that is worst off, if any measurably is."""
    worse = [row for row in record["subgroups"]["table"] if row["worse"] and row["others"] > 0]
    if not worse:
        return None
    row = max(worse, key=lambda each: each["loss"] / each["others"])
    cause = (
        "our other models do better there"
        if row["floor"] < 0.8 * row["loss"]
        else "our other models do little or no better there"
    )
    times = number(row["loss"] / row["others"], 2)
    where = f"where {row['column']} is {row['slice']}"
    return f"The error is uneven: {where}, the squared error is {times} times the rest's; {cause}."


def score_rows(record: Record, metric: str) -> list[tuple[str, str]]:
    scores = record["scores"][metric]
    # The floor leaves out the variance of the models that reach it, which only more rows can remove.
    extrapolated = (
        METRICS[metric].loss == record["loss"] and record["floor"]["value"] < 0.95 * record["floor"]["reached"]
    )
    floor = score(scores["floor"], metric)
    guess = "the average" if record["task"] == "regression" else "the same"
    return [
        (f"always guessing {guess}", score(scores["baseline"], metric)),
        ("this model, on validation rows", estimate_text(scores["cv"], metric)),
        ("this model, on its training rows", score(scores["train"], metric)),
        ("floor: the best that we could reach", f"{floor} (its variance taken out)" if extrapolated else floor),
    ]


def shares_text(record: Record) -> str:
    parts, total = record["decomposition"], record["model"]["cv"]["value"]
    if total <= 0:
        return "The model made no error on the validation rows."
    if record["verdict"] == "no_signal":
        own, constant = number(total), number(record["baseline"])
        return (
            f"The model's validation {METRICS[record['loss']].label} is {own}, against {constant} for always guessing "
            "the same. With no signal, its split into parts means little."
        )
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
    today = record["model"]["cv"]["value"]
    if record["task"] == "regression":
        return f"typical miss {number(math.sqrt(today))} → {number(math.sqrt(max(loss, 0)))}"
    return f"Brier score {number(today)} → {number(loss)}"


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
    what = action.replace("_", " ")
    text = ACTIONS.get(action) or (f"Use {what}" if what.endswith("s") else f"Use a {what}")
    return f"{text} ({settings_text(params)})" if params and step["measured"] else text


def step_text(record: Record, step: Record) -> str:
    if step["gain"]["value"] is None:
        return f"{action_text(record, step)}: could not be scored"
    change = change_text(record, record["model"]["cv"]["value"] - step["gain"]["value"])
    return f"{action_text(record, step)}: {change}{'' if step['measured'] else ', as a forecast'}"


def change_to_paste(record: Record, step: Record) -> list[str]:
    """Flags where a built-in model was diagnosed. For the user's own, the lines of code, without their imports."""
    if step["flags"] and record["model"]["name"] in (*MODEL_NAMES, "blend"):
        return [step["flags"]]
    return [line for line in (step["code"] or "").splitlines() if not line.startswith(("from ", "import "))]


def advice(record: Record) -> str:
    """What to do where no step was measured to help."""
    count = len(record["did_not_help"])
    tried = "We found no change to try."
    if count:
        tried = f"No measurable gain from the {counted(count, 'change')} that we tried."
    if record["verdict"] == "good" and record["more_data_outlook"] == "worth_collecting":
        return f"{tried} To do better, collect more rows, or look for new columns that bear on the target."
    return f"{tried} {ADVICE.get(record['verdict'], '')}".strip()


def outlook_text(record: Record) -> str:
    fourfold, outlook = record["more_data"][1], record["more_data_outlook"]
    if fourfold["value"] is None:
        return "Cannot tell whether more rows would help: the model could not be refitted on fewer."
    if record["verdict"] == "no_signal":
        return "Cannot tell whether more rows would help: they might show a signal too weak to see now."
    opening = {
        "worth_collecting": "More rows are worth collecting",
        "not_worth_collecting": "More rows would do little for this model",
        "cannot_tell": "Cannot tell whether more rows are worth collecting",
    }[outlook]
    low, high = (
        number(math.sqrt(end) if record["task"] == "regression" else end) if end is not None else "unknown"
        for end in (fourfold["low"], fourfold["high"])
    )
    change = change_text(record, fourfold["value"])
    below = " More rows would lower the floor too." if fourfold["value"] < 0.98 * record["floor"]["value"] else ""
    return f"{opening}. Forecast at 4 times the rows: {change} (90% range {low} to {high}).{below}"


def given_floor_text(record: Record) -> str | None:
    if (given := record["given_floor"]) is None:
        return None
    level = f"{METRICS[given['metric']].label} {score(given['value'], given['metric'])}"
    judged = {
        "good": "the model is there already",
        "no_signal": "a constant would do: that level is no better than always guessing the same",
        "unclear": "we cannot tell whether the model falls short",
    }.get(given["verdict"]) or VERDICT_TITLES[given["verdict"]].lower()
    text = f"Against your floor ({level}), {judged}."
    if given["below_ours"]:
        text += " No model of ours reached that level, so it may take other columns or more rows."
    return text


def method_text(record: Record, opened: bool = False) -> str:
    plan, rows = record["plan"], record["rows"]
    folds = f"{plan['folds']} folds" + (f", {plan['repeats']} times over" if plan["repeats"] > 1 else "")
    if plan["forward_in_time"]:
        folds += ", forward in time"
    if plan["grouped"]:
        folds += ", keeping groups whole"
    sealed = f" {rows['test']:,} test rows {'were kept apart' if opened else 'stay sealed'}." if rows["test"] else ""
    return f"Validated on {plan['rows']:,} rows in {folds}.{sealed}"
