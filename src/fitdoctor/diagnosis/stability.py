"""Which columns are chosen again and again, and what using fewer of them costs."""

from functools import partial
from typing import Any

import numpy as np

from fitdoctor.analysis.intervals import estimate, gain
from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.diagnosis.study import Study
from fitdoctor.models import importance
from fitdoctor.models.predictors import learn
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
    encoder, y, classes = dataset.encoder(rows), dataset.target.values[rows], dataset.target.class_count
    encoded, plain_sources = encoder.encode(dataset.features, rows), encoder.sources(dataset.features)
    x, sources = importance.with_curves(encoded, plain_sources)
    noise = importance.noise_levels(x, y, classes)

    def pair(first: np.ndarray) -> list[np.ndarray]:
        return [
            np.bincount(sources, importance.picks(x[half], y[half], classes, noise), count) > 0
            for half in (first, ~first)
        ]

    jobs = [partial(pair, deal(dataset.structure.take(rows), [1, 1], rng) == 0) for _ in range(PAIRS)]
    picked = np.vstack(list(study.workers.run(jobs, "Resampling columns", releases_gil=True, local=True)))
    numeric, cluster = dataset.features.numeric, count + np.arange(count)
    cluster[numeric] = importance.clusters(encoded[:, : len(numeric)])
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
    dataset, model, classes, plan = study.dataset, tuned.model, study.dataset.target.class_count, study.folds_for_parts
    features, y, total = dataset.features, dataset.target.values, len(dataset.names)
    each = EVERY_COUNT_UP_TO if "degree" in tuned.settings else 1
    counts = sorted({*range(1, each + 1), *np.geomspace(1, total, 4 if each == 1 else 12).round().astype(int).tolist()})
    counts = [count for count in counts if count < total]

    def ranked(rows: np.ndarray) -> np.ndarray:
        rows = rows[:: 1 + len(rows) // SAMPLE_ROWS]
        encoder = dataset.encoder(rows)
        return importance.ranking(
            model, encoder.encode(features, rows), y[rows], classes, encoder.sources(features), total
        )

    def fold(split: Split) -> list[np.ndarray]:
        encoder, order = dataset.encoder(train := split.train), ranked(split.train)
        fitting, held_out = encoder.encode(features, train), encoder.encode(features, split.validation)
        subsets = [np.isin(encoder.sources(features), order[:count]) for count in counts]
        subsets = [kept if kept.any() else np.arange(len(kept)) == 0 for kept in subsets]
        return [
            learn(model, fitting[:, kept], y[train], classes, study.seed)(held_out[:, kept])[:, None]
            for kept in subsets
        ]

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
