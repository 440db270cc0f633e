"""Sweeps: the losses of candidates × splits, and the running of the fits that fill them."""
# ruff: noqa: F401

from fitdoctor.sweep.engine import NOT_CONVERGED, Block, Engine, Fits, Request, Settings
from fitdoctor.sweep.filling import fill, of_predictions
from fitdoctor.sweep.results import Sweep
from fitdoctor.sweep.workers import Workers
