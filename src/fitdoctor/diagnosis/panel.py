"""The built-in families, tuned on one study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fitdoctor.analysis.tuned import Tuned, TunedBlend
from fitdoctor.diagnosis.study import RACE_FOLDS, Study
from fitdoctor.errors import InputError
from fitdoctor.models.log_linear import may_take_logs
from fitdoctor.models.registry import FAMILIES, Contender, Family

MIN_ROWS_TO_RACE = 2_000
LOG_GAIN = 0.02


def _logs_help(study: Study, families: Sequence[Family], tuned: Sequence[Tuned]) -> bool:
    """Whether a quick trial of any family on the target's log beats both itself and the models tuned so far."""
    if not may_take_logs(study.dataset):
        return False
    plan = study.plan.with_splits(study.plan.splits[:RACE_FOLDS])
    to_beat = min((each.chosen.select(range(len(plan.splits))).cv(study.loss)[0] for each in tuned), default=np.inf)
    for family in families:
        if (settings := family.log_trial) is not None:
            candidates = [settings, settings | {"log_target": True}]
            plain, logs = study.fit(family.contender(study.dataset), candidates, plan, keep=False).cv(study.loss)
            if logs < (1 - LOG_GAIN) * min(plain, to_beat):
                return True
    return False


def _tune(study: Study, contender: Contender, tuned: Sequence[Tuned]) -> list[Tuned]:
    """Nothing, if the family cannot fit this table, falls far behind, or does not fit the time."""
    costly = contender.family.costly
    # The others are needed for a floor that a verdict can rest on.
    if costly and not study.budget.allows(f"the {contender.name} model", reserve=0.4):
        return []
    try:
        if costly and tuned and study.dataset.structure.units >= MIN_ROWS_TO_RACE:
            return study.race(contender, min(tuned, key=lambda each: each.cv(study.loss)))
        return study.tune_variants(contender)
    except InputError:
        return []


def tune_panel(study: Study) -> list[Tuned]:
    """Each family at its best, simplest first, and a blend of them where there is one."""
    dataset, with_logs = study.dataset, None
    families = [family for family in FAMILIES if not family.derived and family.suits(dataset)]
    tuned: list[Tuned] = []
    for family in families:
        contender = family.contender(dataset)
        if "log_target" in contender.model.get_params():
            with_logs = _logs_help(study, families, tuned) if with_logs is None else with_logs
            if with_logs and isinstance(contender.grid, Mapping):
                contender = replace(contender, grid={"log_target": [False, True], **contender.grid})
        tuned += _tune(study, contender, tuned)
    if not tuned:
        raise InputError("No built-in model could fit this table. Check it for huge values.")
    tuned.sort(key=lambda each: each.family.simplicity(each.name, each.settings, dataset, study.plan))
    return [*tuned, *filter(None, [TunedBlend.of(tuned, dataset.target)])]
