"""Categories, dates and missing cells as numbers, learned from training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fitdoctor.data.features import Features
from fitdoctor.data.target import Target

# A category with more levels gets a column for the commonest few only, and one for the target's mean at each level.
MAX_LEVELS, COMMONEST = 50, 12
# Beyond this many levels, one that occurs once is more likely a name than a category.
FEW_LEVELS = 12
MISSING = -1
MAX_ALTERNATIVES = 24  # of one row
MEAN_FOLDS, PRIOR_ROWS, MAX_MEANS = 5, 5, 8
# In days. A date column gets a sine and a cosine for each cycle that it both spans and resolves.
CYCLES = {"year": 365.25, "week": 7.0, "half week": 3.5, "day": 1.0}


def _codes(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), MISSING, values).astype(np.intp)


def _levels_to_mark(counts: np.ndarray) -> tuple[int, ...]:
    seen = np.flatnonzero(counts)
    if len(seen) > FEW_LEVELS:
        commonest = np.argsort(-counts, kind="stable")[: MAX_LEVELS if len(seen) <= MAX_LEVELS else COMMONEST]
        seen = np.sort(commonest[counts[commonest] > 1])
    elif len(seen) <= 2:
        seen = seen[1:]  # the other level's column would say the same
    return tuple((seen + MISSING).tolist())


def _indicators(codes: np.ndarray, marked: tuple[int, ...], mix: dict[int, float] | None) -> np.ndarray:
    indicators = codes[:, None] == np.array(marked)
    if mix is None or (seen := np.isin(codes, list(mix))).all():
        return indicators
    return np.where(seen[:, None], indicators, [mix[code] for code in marked])


def _cycles(days: np.ndarray) -> tuple[str, ...]:
    distinct = np.unique(days[np.isfinite(days)])
    step, span = (np.diff(distinct).min(), np.ptp(distinct)) if len(distinct) > 1 else (np.inf, 0)
    return tuple(name for name, length in CYCLES.items() if 2 * step < length < span * 1.01)


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """The target's shrunken mean at each level. A training row gets that of the other training rows."""

    column: int
    means: np.ndarray  # (missing + levels + unseen, outputs)
    training: tuple[np.ndarray, np.ndarray] | None = None  # each row's fold or -1, and the means without each fold

    @classmethod
    def learn(cls, features: Features, column: int, rows: np.ndarray, target: Target) -> "LevelMeans":
        y, slots = target.values[rows], _codes(features.values[rows, column]) - MISSING
        if target.classes is None:
            outputs = y[:, None]
        else:
            outputs = 1.0 * (
                y[:, None] == np.argsort(-np.bincount(y), kind="stable")[: min(len(target.classes) - 1, MAX_MEANS)]
            )

        def means(chosen: np.ndarray) -> np.ndarray:
            size, overall = len(features.levels[column]) + 2, outputs.mean(axis=0)
            sums = np.column_stack([np.bincount(slots[chosen], each, size) for each in (outputs[chosen] - overall).T])
            return overall + sums / (np.bincount(slots[chosen], minlength=size) + PRIOR_ROWS)[:, None]

        fold_of_row = np.full(len(features.values), -1, dtype=np.int8)
        fold_of_row[rows] = np.random.default_rng(0).integers(MEAN_FOLDS, size=len(rows))
        without = [means(fold_of_row[rows] != fold) for fold in (*range(MEAN_FOLDS), -1)]
        return cls(column, without[-1], (fold_of_row, np.array(without)))

    def encode(self, values: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        slots = _codes(values[:, self.column]) - MISSING
        if self.training is None:
            return self.means[slots]
        return self.training[1][self.training[0] if rows is None else self.training[0][rows], slots]


@dataclass(frozen=True)
class Encoder:
    """Numbers pass through, gaps take the median and a marker column, and each level becomes a 0/1 column.

    Equal encoders give equal matrices, so folds that learn the same one can share their work.
    """

    fills: tuple[tuple[int, float, float, float], ...]  # a column, and what stands in for NaN, -inf and inf
    marked_gaps: tuple[int, ...]
    levels: tuple[tuple[int, tuple[int, ...]], ...]
    cycles: tuple[tuple[int, tuple[str, ...]], ...] = ()
    level_means: tuple[LevelMeans, ...] = field(default=())
    # A column, the codes seen in training, and each one's share of the rows. Any other code is encoded as that mix.
    shares: tuple[tuple[int, tuple[int, ...], tuple[float, ...]], ...] = ()

    @classmethod
    def learn(cls, features: Features, rows: np.ndarray, target: Target, for_new_rows: bool = False) -> "Encoder":
        """`for_new_rows` learns a fill for every column, since any may have a gap later."""
        fills, marked, levels, means = [], [], [], []
        shares: list[tuple[int, tuple[int, ...], tuple[float, ...]]] = []
        for column in features.numeric if for_new_rows else features.gappy:
            values = features.values[rows, column]
            known = values[np.isfinite(values)]
            median, least, most = map(float, np.quantile(known, [0.5, 0, 1]) if len(known) else np.zeros(3))
            if for_new_rows and (least, most) == (0, 1) and np.isin(values, (0, 1)).all():
                # No marker was learned for a gap, and the median would take it for one of true and false.
                median = float(values.mean())
                shares.append((column, (0, 1), (1 - median, median)))
            infinite = for_new_rows or np.isinf(features.values[:, column]).any()
            fills.append((column, median, least if infinite else median, most if infinite else median))
            if len(known) < len(values):
                marked.append(column)
        for column in features.levels:
            counts = np.bincount(_codes(features.values[rows, column]) - MISSING)
            levels.append((column, _levels_to_mark(counts)))
            seen = np.flatnonzero(counts)
            # Only where they are needed, since they would make the encoders of all folds differ.
            if for_new_rows or len(seen) < len(features.levels[column]) + np.isnan(features.values[:, column]).any():
                shares.append((column, tuple((seen + MISSING).tolist()), tuple((counts[seen] / len(rows)).tolist())))
            if len(seen) > MAX_LEVELS:
                means.append(LevelMeans.learn(features, column, rows, target))
        cycles = [(column, _cycles(features.values[rows, column])) for column in features.dates]
        return cls(tuple(fills), tuple(marked), tuple(levels), tuple(cycles), tuple(means), tuple(shares))

    def for_other_tables(self) -> "Encoder":
        return replace(self, level_means=tuple(replace(each, training=None) for each in self.level_means))

    def encode(self, features: Features, rows: np.ndarray | None = None) -> np.ndarray:
        values = features.values if rows is None else features.values[rows]
        if not features.needs_encoding and not self.marked_gaps:
            return values
        filled, place = values[:, features.numeric], {column: at for at, column in enumerate(features.numeric)}
        for column, median, least, most in self.fills:
            if column in features.gappy:
                filled[:, place[column]] = np.nan_to_num(values[:, column], nan=median, neginf=least, posinf=most)
        parts = [filled, ~np.isfinite(values[:, list(self.marked_gaps)])]
        mixes = {column: dict(zip(seen, shares, strict=True)) for column, seen, shares in self.shares}
        parts += [_indicators(_codes(values[:, column]), marked, mixes.get(column)) for column, marked in self.levels]
        for column, cycles in self.cycles:
            angles = 2 * np.pi * (filled[:, [place[column]]] / np.array([CYCLES[name] for name in cycles]) % 1)
            parts += [np.sin(angles), np.cos(angles)]
        encoded = np.hstack([*parts, *(each.encode(values, rows) for each in self.level_means)], dtype=float)
        # Models need a column even where the training rows offer none.
        return np.ascontiguousarray(encoded) if encoded.shape[1] else np.zeros((len(values), 1))

    def alternatives(self, features: Features) -> tuple[Features, np.ndarray, np.ndarray]:
        """A row with an unseen level becomes a copy for each known one. Also each copy's row, and its weight.

        A tree would take a mix of levels for the nearest of them, and so their predictions are mixed instead.
        """
        values, origins = features.values, np.arange(len(features.values))
        weights = np.ones(len(values))
        for column, seen, shares in self.shares:
            cells = values[:, column]
            unseen = ~np.isin(_codes(cells), seen) if column in features.levels else np.isnan(cells)
            unseen &= np.bincount(origins)[origins] * len(seen) <= MAX_ALTERNATIVES
            if len(seen) <= FEW_LEVELS and unseen.any():
                kept = np.arange(len(values)).repeat(np.where(unseen, len(seen), 1))
                values, origins, weights, unseen = values[kept], origins[kept], weights[kept], unseen[kept]
                values[unseen, column] = np.resize(seen, unseen.sum())
                weights[unseen] *= np.resize(shares, unseen.sum())
        return replace(features, values=values), origins, weights

    def _outputs(self, features: Features) -> Iterator[tuple[int, str]]:
        yield from ((column, "") for column in features.numeric)
        yield from ((column, " is missing") for column in self.marked_gaps)
        for column, marked in self.levels:
            yield from (
                (column, " is missing" if code == MISSING else f"={features.levels[column][code]}") for code in marked
            )
        for column, cycles in self.cycles:
            yield from ((column, f" ({wave} of {name})") for wave in ("sine", "cosine") for name in cycles)
        for each in self.level_means:
            yield from ((each.column, f" (mean {at + 1} by level)") for at in range(each.means.shape[1]))

    def names(self, features: Features) -> list[str]:
        return [features.names[column] + suffix for column, suffix in self._outputs(features)] or ["constant"]

    def sources(self, features: Features) -> np.ndarray:
        """The input column behind each encoded one."""
        return np.array([column for column, _ in self._outputs(features)] or [0])
