"""The built-in models, tuned on one study, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from sklearn.ensemble import VotingClassifier, VotingRegressor

from fitdoctor.analysis.choice import good_enough
from fitdoctor.analysis.floor import best_mix, mix, residual_products, stack
from fitdoctor.analysis.intervals import difference
from fitdoctor.analysis.selection import choices_without_each_fold
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.diagnosis.study import RACE_FOLDS, Study
from fitdoctor.errors import InputError
from fitdoctor.losses import Loss
from fitdoctor.models import catalog
from fitdoctor.models.catalog import Contender
from fitdoctor.models.smooth import MAX_ADDITIVE_COLUMNS
from fitdoctor.sweep import Sweep

MAX_MEMBERS, MIN_WEIGHT = 3, 0.1
# A blend must beat the simplest good model by this share, and with this one-sided confidence.
BLEND_GAIN, BLEND_CONFIDENCE = 0.02, 0.9
COSTLY, MIN_ROWS_TO_RACE = ("kernel", "mlp"), 2_000
LOG_GAIN = 0.02
CORRELATED, SAMPLE_ROWS = 0.8, 2_000


@dataclass(frozen=True)
class Choice:
    tuned: Tuned
    reason: str  # a key of the report's wording


def blend_of(study: Study, models: Sequence[Tuned]) -> Tuned | None:
    """The best weighted mean of a few of the models. None if one of them alone is that."""
    target = study.dataset.target
    products = residual_products(target, [model.honest for model in models]).sum(axis=0)
    kept = np.arange(len(models))
    while (weights := best_mix(products[np.ix_(kept, kept)])).min() < MIN_WEIGHT or len(kept) > MAX_MEMBERS:
        kept = np.delete(kept, weights.argmin())
    if len(kept) < 2:
        return None
    members, weights = [models[each] for each in kept.tolist()], weights.round(2)
    weights[0] = round(1 - weights[1:].sum(), 2)
    named = [(f"{member.name.lower()}{position + 1}", member.model) for position, member in enumerate(members)]
    if target.classes is None:
        voting = VotingRegressor(named, weights=weights.tolist())
    else:
        voting = VotingClassifier(named, voting="soft", weights=weights.tolist())
    chosen = mix(target, [member.chosen for member in members], weights)
    honest, _ = stack(target, [member.corrected(study.loss) for member in members])
    shares = list(zip(members, weights.tolist(), strict=True))
    return Tuned(Contender("blend", voting, {}), replace(chosen, outputs=None), 0, chosen, honest, shares)


def _logs_help(study: Study, straight: Sequence[Tuned]) -> bool:
    """Whether quick trees or an additive model on the target's log beat themselves and the linear models."""
    dataset, plan = study.dataset, study.plan.with_splits(study.plan.splits[:RACE_FOLDS])
    if not catalog.may_take_logs(dataset):
        return False
    to_beat = min((each.chosen.select(range(len(plan.splits))).cv(study.loss)[0] for each in straight), default=np.inf)
    trials = [(catalog.boosting(dataset), {"depth": 4, "trees": 100})]
    trials += [(catalog.additive(dataset), {})] if dataset.encoded_width <= MAX_ADDITIVE_COLUMNS else []
    for contender, settings in trials:
        plain, logs = study.fit(contender, [settings, settings | {"log_target": True}], plan, False).cv(study.loss)
        if logs < (1 - LOG_GAIN) * min(plain, to_beat):
            return True
    return False


def _tune_each(study: Study, contenders: Sequence[Contender], tuned: list[Tuned]) -> None:
    for contender in contenders:
        # The others are needed for a floor that a verdict can rest on.
        if contender.name in COSTLY and not study.budget.allows(f"the {contender.name} model", reserve=0.4):
            continue
        try:
            if contender.name in COSTLY and tuned and study.dataset.structure.units >= MIN_ROWS_TO_RACE:
                tuned += study.race(contender, min(tuned, key=lambda each: each.cv(study.loss)))
            else:
                tuned += study.tune(contender)
        except InputError:  # a family that cannot fit this table has nothing to add
            continue


def tune_panel(study: Study) -> list[Tuned]:
    """Each family at its best, simplest first, and a blend of them where there is one."""
    tuned: list[Tuned] = []
    _tune_each(study, catalog.linear_panel(study.dataset), tuned)
    _tune_each(study, catalog.flexible_panel(study.dataset, _logs_help(study, tuned)), tuned)
    if not tuned:
        raise InputError("No built-in model could fit this table. Check it for huge values.")
    # On wide or correlated data, the lasso picks among near-copies by chance, and the elastic net does not.
    penalties = ["ridge", "elastic_net", "lasso"] if _is_tangled(study) else ["ridge", "lasso", "elastic_net"]
    linear = [each for each in tuned if each.name in penalties]
    linear.sort(key=lambda each: (each.settings["degree"], penalties.index(each.name)))
    singles = linear + [each for each in tuned if each.name not in penalties]
    blend = blend_of(study, singles)
    return singles if blend is None else [*singles, blend]


def _is_tangled(study: Study) -> bool:
    """Whether the table is wide, or has strongly correlated columns."""
    features = study.dataset.features
    if study.dataset.encoded_width >= study.plan.train_sizes.mean() / 2:
        return True
    sample = np.delete(features.values[:: 1 + len(features.values) // SAMPLE_ROWS], [*features.levels], axis=1)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 3 or sample.shape[1] < 2:
        return False
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return bool(np.any(np.abs(np.triu(np.corrcoef(sample.T), 1)) >= CORRELATED))


def side_by_side(models: Sequence[Tuned], loss: Loss) -> Sweep:
    return reduce(Sweep.joined, (replace(model.corrected(loss), outputs=None) for model in models))


def _pick(study: Study, panel: Sequence[Tuned], losses: Sweep) -> tuple[int, np.ndarray]:
    """The position of the simplest good model, or of the blend if it is measurably better; and which are good."""
    loss, singles = study.metric.loss, len(panel) - bool(panel[-1].members)
    samples, weights = losses.samples(loss)
    enough = good_enough(samples[:, :singles], weights, losses.plan, study.constant.cv(loss)[0])
    simplest = int(enough.argmax())
    saved = difference(samples[:, simplest] - samples[:, -1], weights, losses.plan, BLEND_CONFIDENCE)
    blend_wins = singles < len(panel) and saved.low > 0 and saved.value > BLEND_GAIN * (weights @ samples[:, simplest])
    return singles if blend_wins else simplest, enough


def _picked_on_other_folds(study: Study, panel: Sequence[Tuned], losses: Sweep) -> Sweep:
    """Choosing among families has a winner's curse of its own, so each fold is scored on the other folds' best."""
    loss = study.metric.loss
    together = reduce(Sweep.joined, (each.corrected(loss).without_training_outputs() for each in panel))
    return together.following(choices_without_each_fold(losses, loss).tolist())


def choose(study: Study, panel: Sequence[Tuned]) -> Choice:
    loss = study.metric.loss
    losses = side_by_side(panel, loss)
    position, enough = _pick(study, panel, losses)
    tuned = panel[position]
    tuned = tuned if tuned.members else replace(tuned, picked=_picked_on_other_folds(study, panel, losses))
    tied = [each.name for each, good in zip(panel, enough, strict=False) if good]
    if tuned.members:
        return Choice(tuned, "blend")
    if tuned.name == "elastic_net" and "lasso" in tied and _is_tangled(study):
        return Choice(tuned, "elastic_net")
    if tuned.name == "ridge" and _penalty_is_idle(study, tuned):
        return Choice(tuned, "ridge")
    return Choice(tuned, "simplest" if len(tied) > 1 else "best")


def _penalty_is_idle(study: Study, ridge: Tuned) -> bool:
    """Whether next to no penalty would do as well."""
    path = [at for at, each in enumerate(ridge.sweep.candidates) if each["degree"] == ridge.settings["degree"]]
    loss = study.metric.loss
    return bool(good_enough(*ridge.sweep.select(None, path).samples(loss), study.plan, study.constant.cv(loss)[0])[0])
