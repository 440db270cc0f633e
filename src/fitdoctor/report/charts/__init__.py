"""Charts of plain result data. The page and each result's `plot` draw with the same functions."""

# ruff: noqa: F401
from fitdoctor.report.charts.curves import learning_curve, sparsity, validation_curve, weight_paths
from fitdoctor.report.charts.fits import decision_regions, fitted_curve, resampled_fits, surface
from fitdoctor.report.charts.predictions import calibration, predictions, residuals
from fitdoctor.report.charts.rankings import comparison, decomposition, stability, subgroups, weights
