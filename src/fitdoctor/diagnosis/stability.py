"""Which columns are chosen again and again, and what using fewer of them costs."""

from functools import partial
from typing import Any

import numpy as np

from fitdoctor.analysis.intervals import estimate, gain
from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.diagnosis.study import Study
from fitdoctor.models import importance
from fitdoctor.plan import Split
from fitdoctor.plan.dealing import deal
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Sweep, of_predictions

PAIRS = 25
MIN_SAMPLE_ROWS, SAMPLE_ROWS, SAMPLE_CELLS = 200, 10_000, 2_000_000
EVERY_COUNT_UP_TO = 12
# The smallest model may lose this share for certain, or up to the second share if the loss is not measurable.
NEGLIGIBLE, TOLERABLE = 0.01, 0.05


def stability(study: Study) -> list[dict[str, Any]]:
    """A row per column, by complementary-pairs stability selection."""
    dataset, rng, count = study.dataset, stream(study.seed, "stability"), len(study.dataset.names)
    most = max(min(SAMPLE_ROWS, SAMPLE_CELLS // dataset.encoded_width), MIN_SAMPLE_ROWS)
    rows = np.sort(rng.permutation(dataset.structure.size)[:most])
    encoded = dataset.sample(rows)
    x, sources = importance.with_curves(encoded.x, encoded.encoder.sources(dataset.features))
    sample = encoded.with_inputs(x)
    noise = importance.noise_levels(sample)

    def pair(first: np.ndarray) -> list[np.ndarray]:
        return [np.bincount(sources, importance.picks(sample.take(half), noise), count) > 0 for half in (first, ~first)]

    jobs = [partial(pair, deal(dataset.structure.take(rows), [1, 1], rng) == 0) for _ in range(PAIRS)]
    picked = np.vstack(list(study.workers.run(jobs, "Resampling columns", releases_gil=True, local=True)))
    numeric, cluster = dataset.features.numeric, count + np.arange(count)
    cluster[numeric] = importance.clusters(encoded.x[:, : len(numeric)])
    table = []
    for column, name in enumerate(dataset.names):
        mates = np.flatnonzero(cluster == cluster[column])
        together = picked[:, mates].any(axis=1).mean()
        stand_ins = [dataset.names[mate] for mate in mates.tolist() if mate != column]
        row = {"feature": name, "frequency": picked[:, column].mean(), "with_stand_ins": together}
        table.append(row | {"stable": together >= importance.THRESHOLD, "stand_ins": stand_ins})
    return sorted(table, key=lambda row: (-row["with_stand_ins"], -row["frequency"]))


def sparsity(study: Study, tuned: Tuned) -> dict[str, Any]:
    """The model's loss on its best 1, 2, ... columns, ranked anew in each fold; and the fewest that lose nothing."""
    dataset, model, plan = study.dataset, tuned.model, study.folds_for_parts
    features, y, total = dataset.features, dataset.target.values, len(dataset.names)
    each = EVERY_COUNT_UP_TO if "degree" in tuned.settings else 1
    counts = sorted({*range(1, each + 1), *np.geomspace(1, total, 4 if each == 1 else 12).round().astype(int).tolist()})
    counts = [count for count in counts if count < total]

    def ranked(rows: np.ndarray) -> np.ndarray:
        return importance.ranking(dataset, rows[:: 1 + len(rows) // SAMPLE_ROWS], model)

    def fold(split: Split) -> list[np.ndarray]:
        sample, order, outputs = dataset.sample(split.train), ranked(split.train), []
        held_out, sources = sample.encoder.encode(features, split.validation), sample.encoder.sources(features)
        for count in counts:
            kept = np.isin(sources, order[:count])
            kept[0] |= not kept.any()  # a model needs some column
            predict = tuned.family.learn(model, sample.with_inputs(sample.x[:, kept]), study.seed)
            outputs.append(predict(held_out[:, kept])[:, None])
        return outputs

    jobs = [partial(fold, split) for split in plan.splits]
    by_fold = list(study.workers.run(jobs, "Trying fewer columns", releases_gil=True, local=True))
    full = tuned.chosen.select(range(len(plan.splits)))
    sweeps = [*(of_predictions(plan, y, list(each), study.losses) for each in zip(*by_fold, strict=True)), full]

    def loses_nothing(sweep: Sweep) -> bool:
        saved, loss = gain(sweep, full, study.loss), full.cv(study.loss)[0]
        return saved.value <= (TOLERABLE if saved.low <= 0 else NEGLIGIBLE) * loss

    smallest = next(at for at, sweep in enumerate(sweeps) if loses_nothing(sweep))
    counts.append(total)
    table = [
        {"features": count} | plain(estimate(sweep, study.loss)) for count, sweep in zip(counts, sweeps, strict=True)
    ]
    kept = sorted(ranked(np.arange(len(y)))[: counts[smallest]])
    return {
        "model": tuned.name,
        "metric": study.loss.name,
        "table": table,
        "smallest": [dataset.names[at] for at in kept],
    }
