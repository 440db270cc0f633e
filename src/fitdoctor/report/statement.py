"""What a diagnosis says, in one place: one rule settles its case, and every sentence is chosen by that case."""

import math

from fitdoctor.record import OfferedStep, Record
from fitdoctor.report import wording
from fitdoctor.text import counted, number

NOTABLE_EXCESS = 0.10
# The columns say little if the best model saves under this share of the constant's loss.
SMALL_SIGNAL = 0.10
# Another model does better on a subgroup if it has under this share of the model's loss there.
BETTER_THERE = 0.8

TITLES = {
    "underfit": "The model underfits",
    "overfit": "The model overfits",
    "both": "The model both underfits and overfits",
    "good": "The model fits well",
    "no_signal": "No signal found",
    "unclear": "Cannot tell",
    "rows_limit": "Rows are the limit",
    "weak": "The signal is small",
    "shifted": "The probabilities are shifted on purpose",
}
NEW_COLUMNS = "look for new columns that bear on the target"
MEANINGS = {
    "underfit": "It misses patterns that other models find in this table.",
    "mix_only": "It misses patterns that a mix of several models finds in this table.",
    "ill_suited": "It fits its training rows, but errs on new ones in a steady way: its form suits this table badly.",
    "miscalibrated": "It ranks the rows about as well as any model that we tried, but its probabilities are off.",
    "shifted": "Its class weights move its probabilities, so those probabilities are off as chances. Its ranking of "
    "the rows is sound: about as good as that of any model that we tried.",
    "overfit": "Its predictions depend too much on which rows it was trained on.",
    "rows_limit": "Nothing that we tried does measurably better, but with this many rows its predictions still depend "
    "on which ones it was trained on.",
    "both": "It misses some patterns, and its predictions also depend on which rows it was trained on.",
    "good": "Its error is close to the lowest that these columns seem to allow.",
    "good_at_classifying": "Its error rate is close to the best that we reached with these columns.",
    "near_perfect": "What it could still gain is under 1% of the squared error of always giving the same answer.",
    "weak": "The columns measurably predict the target, but the best model saves only {saved} of the squared error of "
    "always giving the same answer. This model is close to that.",
    "no_signal": "No model that we tried was measurably better than always giving the same answer.",
    "ranks_only": "There is a signal: the models put the rows in a measurably better order than chance. But it is too "
    "small, or the target too uneven, to show in the squared error.",
    "faint": "The best model saves only {saved} of the squared error of always giving the same answer. That is too "
    "small a gain to judge this model by.",
    "unclear": "The estimates are too uncertain to say how far the model is from the best possible, or why.",
}
# For where no step helps. Only the outlook adds advice about rows.
ADVICE = {
    "underfit": "More flexibility is called for, or new columns that make the pattern simpler.",
    "mix_only": "No one model does measurably better, so try new columns that make the pattern simpler.",
    "ill_suited": "Try another kind of model.",
    "miscalibrated": "If you need its probabilities, recalibrate them.",
    "shifted": "Keep it if you rank or decide with it.",
    "overfit": "Try a less flexible model, or fewer columns.",
    "rows_limit": "Keep this model.",
    "both": "Try new columns that make the pattern simpler.",
    "good": f"To do better, {NEW_COLUMNS}.",
    "good_at_classifying": f"To do better, {NEW_COLUMNS}.",
    "near_perfect": f"To do better, {NEW_COLUMNS}.",
    "weak": f"For more than a small gain, {NEW_COLUMNS}.",
    "no_signal": "Do not use this model. Look for other columns.",
    "ranks_only": "Treat the predictions as rough.",
    "faint": f"Expect little from it, and {NEW_COLUMNS}.",
    "swamped": "Check the rows with an extreme target first: they hold most of the error, and may hide a signal.",
    "unclear": "Treat the error as a range.",
}


def has_finding(record: Record, code: str) -> bool:
    return any(finding.code == code for finding in record.findings)


def _free_steps(record: Record) -> list[OfferedStep]:
    return [step for step in record.next_steps if step.measured]


def _signal(record: Record) -> float:
    """The share of the constant's loss that the best model saves."""
    return 1 - record.floor.reached / record.baseline


def _case_of_good(record: Record) -> str:
    parts = record.decomposition
    if has_finding(record, "no_probabilities"):
        return "good_at_classifying"
    if _signal(record) < SMALL_SIGNAL:
        return "weak"
    excess = parts.bias2 + parts.variance
    return "near_perfect" if excess > NOTABLE_EXCESS * (excess + parts.noise) else "good"


def _case(record: Record) -> str:
    verdict, model, signal = record.verdict, record.model, record.signal
    if verdict == "good":
        return _case_of_good(record)
    if verdict == "unclear" and signal and _signal(record) < SMALL_SIGNAL:
        return "faint" if signal.measurable else "ranks_only" if signal.ranks_rows else verdict
    if verdict in ("underfit", "both") and has_finding(record, "shifted_probabilities"):
        return "shifted"
    if verdict in ("underfit", "both") and _ranks_at_its_best(record):
        return "miscalibrated"
    if verdict == "overfit" and not _free_steps(record) and (model.chosen or model.tied):
        return "rows_limit"
    if verdict == "underfit" and model.chosen:
        return "mix_only"
    return "ill_suited" if verdict == "underfit" and model.train < record.floor.value / 2 else verdict


def _ranks_at_its_best(record: Record) -> bool:
    """Known only where the user's metric judges the order of the rows."""
    if not record.metric.loss.ranks:
        return False
    scores = record.scores[record.metric.name]
    own, floor = (record.metric.to_loss(value, math.nan) for value in (scores.cv.value, scores.floor))
    return own - floor < NOTABLE_EXCESS / 2 * floor


def title(record: Record) -> str:
    return TITLES.get(_case(record)) or TITLES[record.verdict]


def meaning(record: Record) -> str:
    return MEANINGS[_case(record)].format(saved=f"{number(100 * _signal(record), 2)}%")


def _is_swamped(record: Record) -> bool:
    """Whether the columns may look weak only because a few extreme targets hold most of the loss."""
    extreme = any(
        each.leads and each.code == "outliers" and record.target.name in each.columns for each in record.findings
    )
    return extreme and _case(record) in ("weak", "faint", "ranks_only", "no_signal")


def advice(record: Record) -> str:
    """For where no measured step helps."""
    count = len(record.did_not_help)
    tried = f"None of the {counted(count, 'change')} that we tried gains enough to be sure of and to matter."
    if count < 2:
        tried = "No measurable gain from the change that we tried." if count else "We found no change to try."
    elif not any(step.gain.low > 0 for step in record.did_not_help):
        tried = f"No measurable gain from the {counted(count, 'change')} that we tried."
    rows = " More rows would help." if record.more_data_outlook == "worth_collecting" else ""
    return f"{tried} {ADVICE['swamped' if _is_swamped(record) else _case(record)]}{rows}"


def rows_outlook(record: Record) -> str:
    fourfold, outlook, steps = record.more_data[1], record.more_data_outlook, _free_steps(record)
    if record.verdict == "no_signal":
        return "Cannot tell whether more rows would help: they might show a signal too weak to see now."
    if math.isnan(fourfold.value):
        return "Cannot tell whether more rows would help: the model could not be refitted on fewer."
    opening = {
        "worth_collecting": "More rows are worth collecting",
        "not_worth_collecting": "More rows would do little for this model",
        "cannot_tell": "Cannot tell whether more rows are worth collecting",
    }[outlook]
    saved = record.model.cv.value - fourfold.value
    if outlook == "not_worth_collecting" and steps and saved <= steps[0].gain.value:
        opening = "Change the model before collecting rows: the first step gains more"
    if outlook == "cannot_tell" and _case(record) == "rows_limit":
        opening = "More rows should help, but we cannot tell whether by enough to be worth collecting"
    low, high = wording.typical(record, fourfold.low), wording.typical(record, fourfold.high)
    change = wording.change_text(record, fourfold.value)
    below = " More rows would lower the floor too." if fourfold.value < 0.98 * record.floor.value else ""
    return f"{opening}. Forecast at 4 times the rows: {change} (90% range {low} to {high}).{below}"


def uneven(record: Record) -> str | None:
    """The subgroup that is worst off, if any measurably is."""
    worse = [row for row in record.subgroups["table"] if row["worse"] and row["others"] > 0]
    if not worse or record.verdict == "no_signal":
        return None
    row = max(worse, key=lambda each: each["loss"] / each["others"])
    cause = "our other models do little or no better there"
    if row["floor"] < BETTER_THERE * row["loss"]:
        cause = "our other models do better there"
    where, times = f"where {row['column']} is {row['slice']}", number(row["loss"] / row["others"], 2)
    return f"The error is uneven: {where}, the squared error is {times} times the rest's; {cause}."


def given_floor(record: Record) -> str | None:
    if (given := record.given_floor) is None:
        return None
    level = f"{given.metric.label} {wording.score(record, given.value, given.metric)}"
    judged = {
        "good": "the model is there already",
        "no_signal": "a constant would do: that level is no better than always guessing the same",
        "unclear": "we cannot tell whether the model falls short",
    }.get(given.verdict) or TITLES[given.verdict].lower()
    text = f"Against your floor ({level}), {judged}."
    if given.below_ours:
        text += " No model of ours reached that level, so it may take other columns or more rows."
    return text
