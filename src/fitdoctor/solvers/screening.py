"""Safe screening: most zero weights can be shown to stay zero without reading their column.

Write the new residuals as c·(the old ones) + e. A weight's gradient is then at most
|c|·(its old bound) + ‖column‖·‖e‖. Along a path e is small, so only columns near the threshold are read each time.
"""

from typing import NamedTuple

import numpy as np

from fitdoctor.solvers.kernels import dot, kernel_part


class Screen(NamedTuple):
    norms: np.ndarray  # by column
    bounds: np.ndarray  # (outputs, columns)
    residuals: np.ndarray  # (outputs, rows), as of the bounds

    @classmethod
    def of(cls, columns: np.ndarray, outputs: int) -> "Screen":
        norms = np.sqrt(np.einsum("cr,cr->c", columns, columns))
        return cls(norms, np.full((outputs, len(columns)), 1e300), np.ones((outputs, columns.shape[1])))


@kernel_part
def update_gradient(
    screen: Screen, columns: np.ndarray, residuals: np.ndarray, threshold: float, known: np.ndarray, out: np.ndarray
) -> None:
    """Write the negative gradient, column·residuals, to `out` where it may exceed the threshold, and else zero.

    Entries are by output and column. Those marked `known` are already up to date.
    """
    width, rows = columns.shape
    for output in range(len(residuals)):
        new, old, bounds = residuals[output], screen.residuals[output], screen.bounds[output]
        along = dot(new, old, 0, rows) / max(dot(old, old, 0, rows), 1e-300)
        across = 0.0
        for row in range(rows):
            across += (new[row] - along * old[row]) ** 2
            old[row] = new[row]
        along, across = max(abs(along), 1e-30), np.sqrt(across)
        entries, is_known = out[output * width : (output + 1) * width], known[output * width : (output + 1) * width]
        for column in range(width):
            bounds[column] = along * bounds[column] + across * screen.norms[column]
            entries[column] = entries[column] if is_known[column] else 0.0
        for column in range(width):
            if bounds[column] > threshold or is_known[column]:
                if not is_known[column]:
                    entries[column] = dot(columns[column], new, 0, rows)
                bounds[column] = abs(entries[column])
