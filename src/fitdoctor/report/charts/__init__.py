"""Charts of plain result data. The page and each result's `plot` draw with the same functions."""

from fitdoctor.report.charts.curves import learning_curve, sparsity, validation_curve, weight_paths
from fitdoctor.report.charts.fits import decision_regions, fitted_curve, resampled_fits, surface
from fitdoctor.report.charts.predictions import calibration, predictions, residuals
from fitdoctor.report.charts.rankings import comparison, decomposition, stability, subgroups, weights

__all__ = [
    "calibration",
    "comparison",
    "decision_regions",
    "decomposition",
    "fitted_curve",
    "learning_curve",
    "predictions",
    "resampled_fits",
    "residuals",
    "sparsity",
    "stability",
    "subgroups",
    "surface",
    "validation_curve",
    "weight_paths",
    "weights",
]
