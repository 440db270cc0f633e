"""The words and numbers that the summary and the page share."""

import math
from collections.abc import Mapping
from typing import Any

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.interface import on_command_line
from fitdoctor.losses import Metric, metric_named
from fitdoctor.models.registry import family_named
from fitdoctor.record import Candidate, FinalResult, OfferedStep, Problem, Record, TriedStep
from fitdoctor.text import capital, span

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
    "equal_class_weights": "If you need true probabilities, drop the class weights",
    "log_target": "Predict the log of the target",
}


def score(problem: Problem, value: float, metric: Metric) -> str:
    """In the target's own form, where the metric has its units."""
    if metric.unit == "percent" and not math.isnan(value):
        return f"{value:.1%}" if not 0 < value < 0.0005 else f"{value:.3%}"
    return span(value, problem.target.form if metric.unit == "target" else "number")


def typical(problem: Problem, loss: float) -> str:
    """A squared loss in its most readable form, such as the typical miss."""
    metric = problem.task.step_metric
    return score(problem, metric.from_loss(max(loss, 0), math.nan), metric)


def settings_text(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        # A mix just short of 1 is no lasso, and must not be rounded to one.
        digits = 2 - math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 3
        return f"{value:.{digits}g}"

    return ", ".join(f"{name}={shown(value)}" for name, value in settings.items()) or "as given"


def model_name(problem: Problem, name: str) -> str:
    return family_named(name).label(name, problem.task)


def blend_text(problem: Problem, weights: Mapping[str, float]) -> str:
    return "a blend of " + ", ".join(f"{share:.0%} {model_name(problem, name)}" for name, share in weights.items())


def model_text(problem: Problem, model: Candidate) -> str:
    if family_named(model.name).derived:
        return blend_text(problem, {member["name"]: member["weight"] for member in model.params["members"]})
    return _with_settings(problem, model.name, model.tuned or model.params)


def _with_settings(problem: Problem, name: str, shown: Mapping[str, Any]) -> str:
    settings = settings_text(family_named(name).shown(name, shown))
    text = model_name(problem, name)
    return text if settings == "as given" or len(settings) > 80 else f"{text} ({settings})"


def shown_metrics(result: Record | FinalResult) -> list[Metric]:
    """The task's headline, and the user's metric if they chose another."""
    return [metric_named(name) for name in result.scores if name != result.loss.name]


def task_text(problem: Problem) -> str:
    classes = problem.target.classes
    quantity = {"duration": "a duration", "date": "a date"}.get(problem.target.form, "a quantity")
    return quantity if classes is None else f"one of {len(classes)} classes"


def score_heading(problem: Problem, metric: Metric) -> str:
    target = problem.target
    units = f", in units of {target.name}" if target.form == "number" else f" in {target.name}"
    return metric.heading.format(units=units) or capital(metric.label)


def estimate_text(problem: Problem, estimate: Estimate, metric: Metric) -> str:
    value, low, high = (score(problem, end, metric) for end in (estimate.value, estimate.low, estimate.high))
    return f"{value} (95% range {low} to {high})"


def score_rows(record: Record, metric: Metric) -> list[tuple[str, str]]:
    scores = record.scores[metric.name]
    floor, best = score(record, scores.floor, metric), score(record, scores.reached, metric)
    # The floor leaves out the variance of the models that reach it, so none of them may have gone as low.
    meaning = "the best that we reached" if best == floor else "the lowest possible, estimated"
    if best != floor and not math.isnan(scores.reached):
        floor += f" (the best that we reached is {best})"
    return [
        (f"always guessing {record.task.constant_name}", score(record, scores.baseline, metric)),
        ("this model, on validation rows", estimate_text(record, scores.cv, metric)),
        ("this model, on its training rows", score(record, scores.train, metric)),
        (f"floor: {meaning}", floor),
    ]


def shares_text(record: Record) -> str:
    parts, total = record.decomposition, record.model.cv.value
    if total <= 0:
        return "The model made no error on the validation rows."
    if record.verdict == "no_signal":
        return "With no signal, the split of the error into parts would mean little."
    percents = [round(100 * part / total) for part in (parts.noise, parts.bias2, parts.variance)]
    percents[percents.index(max(percents))] += 100 - sum(percents)  # so that rounding leaves none over
    noise, bias, variance = percents
    text = (
        f"Of the model's {record.task.loss_name}, {noise}% is the floor, {bias}% is missed "
        f"pattern (bias) and {variance}% is sensitivity to the training rows (variance)."
    )
    return f"{text} These shares are rough." if record.verdict == "unclear" else text


def change_text(record: Record, loss: float) -> str:
    """Another squared loss beside the model's own, in the target's units where it has any."""
    return f"{record.task.step_name} {typical(record, record.model.cv.value)} -> {typical(record, loss)}"


def action_text(record: Record, step: TriedStep) -> str:
    action, params = step.action, dict(step.params)
    if action in ("other_family", "average"):
        name = params.pop("model")
        other = blend_text(record, params) if action == "average" else _with_settings(record, name, params)
        return f"Switch to {other}"
    if action == "more_rows":
        return f"Collect {'twice' if params['factor'] == 2 else str(params['factor']) + ' times'} the rows"
    what = action.replace("_", " ")
    text = ACTIONS.get(action) or (f"Use {what}" if what.endswith("s") else f"Use a {what}")
    return f"{text} ({settings_text(params)})" if params else text


def step_text(record: Record, step: TriedStep) -> str:
    if math.isnan(step.gain.value):
        return f"{action_text(record, step)}: could not be scored"
    change = change_text(record, record.model.cv.value - step.gain.value)
    return f"{action_text(record, step)}: {change}{'' if step.measured else ', as a forecast'}"


def change_to_paste(record: Record, step: OfferedStep) -> list[str]:
    """Flags where the command line diagnosed a built-in model, and otherwise the lines of code."""
    if step.flags and on_command_line() and family_named(record.model.name).built_in:
        return [step.flags]
    return (step.code or "").splitlines()


def method_text(record: Record, opened: bool = False) -> str:
    plan, rows = record.plan, record.rows
    folds = f"{plan.folds} folds" + (f", {plan.repeats} times over" if plan.repeats > 1 else "")
    if plan.forward_in_time:
        folds += ", forward in time"
    if plan.grouped:
        folds += ", keeping groups whole"
    sealed = f" {rows.test:,} test rows {'were kept apart' if opened else 'stay sealed'}." if rows.test else ""
    return f"Validated on {plan.rows:,} rows in {folds}.{sealed}"
