"""Categories and missing cells as numbers, learned from training rows alone."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.tables.features import Features

MAX_LEVELS = 50
# Beyond this many levels, one that occurs once is more likely a name than a category.
FEW_LEVELS = 12
MISSING = -1


def _codes(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), MISSING, values).astype(np.intp)


def _levels_to_mark(codes: np.ndarray) -> tuple[int, ...]:
    counts = np.bincount(codes - MISSING)
    seen = np.flatnonzero(counts)
    if len(seen) > FEW_LEVELS:
        commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        seen = np.sort(commonest[counts[commonest] > 1])
    elif len(seen) <= 2:
        seen = seen[1:]  # the other level's column would say the same
    return tuple((seen + MISSING).tolist())


@dataclass(frozen=True)
class Encoder:
    """Numbers pass through, gaps take the median and a marker column, and each level becomes a 0/1 column.

    Equal encoders give equal matrices, so folds that learn the same one can share their work.
    """

    medians: tuple[tuple[int, float], ...]
    marked_gaps: tuple[int, ...]
    levels: tuple[tuple[int, tuple[int, ...]], ...]

    @classmethod
    def learn(cls, features: Features, rows: np.ndarray) -> "Encoder":
        medians, marked = [], []
        for column in features.gappy:
            values = features.values[rows, column]
            known = values[np.isfinite(values)]
            medians.append((column, float(np.median(known)) if len(known) else 0.0))
            if len(known) < len(values):
                marked.append(column)
        levels = [(column, _levels_to_mark(_codes(features.values[rows, column]))) for column in features.levels]
        return cls(tuple(medians), tuple(marked), tuple(levels))

    def encode(self, features: Features, rows: np.ndarray | None = None) -> np.ndarray:
        values = features.values if rows is None else features.values[rows]
        if not self.medians and not self.levels:
            return values
        numeric = [column for column in range(values.shape[1]) if column not in features.levels]
        filled = values[:, numeric]
        for column, median in self.medians:
            filled[~np.isfinite(values[:, column]), numeric.index(column)] = median
        markers = [_codes(values[:, [column]]) == np.array(marked) for column, marked in self.levels]
        encoded = np.hstack([filled, ~np.isfinite(values[:, list(self.marked_gaps)]), *markers], dtype=float)
        # Models need a column even where the training rows offer none.
        return np.ascontiguousarray(encoded) if encoded.shape[1] else np.zeros((len(values), 1))

    def names(self, features: Features) -> list[str]:
        names = [name for column, name in enumerate(features.names) if column not in features.levels]
        names += [f"{features.names[column]} is missing" for column in self.marked_gaps]
        for column, marked in self.levels:
            name, levels = features.names[column], features.levels[column]
            names += [f"{name} is missing" if code == MISSING else f"{name}={levels[code]}" for code in marked]
        return names or ["constant"]
