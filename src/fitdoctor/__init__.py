"""Says whether a model underfits or overfits, and how low its error could go."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fitdoctor import metrics as metrics
    from fitdoctor.api.bias_variance import bias_variance as bias_variance
    from fitdoctor.api.compare import compare as compare
    from fitdoctor.api.diagnose import diagnose as diagnose
    from fitdoctor.api.learning_curve import learning_curve as learning_curve
    from fitdoctor.api.simulate import simulate as simulate
    from fitdoctor.api.split import split as split
    from fitdoctor.api.stable_features import stable_features as stable_features
    from fitdoctor.api.subgroups import subgroups as subgroups
    from fitdoctor.api.tune import tune as tune
    from fitdoctor.errors import InputError as InputError
    from fitdoctor.models.boosting import BoostingClassifier as BoostingClassifier
    from fitdoctor.models.boosting import BoostingRegressor as BoostingRegressor
    from fitdoctor.models.linear import LinearClassifier as LinearClassifier
    from fitdoctor.models.linear import LinearRegressor as LinearRegressor
    from fitdoctor.models.log_linear import LogLinearRegressor as LogLinearRegressor
    from fitdoctor.models.network import MLPClassifier as MLPClassifier
    from fitdoctor.models.network import MLPRegressor as MLPRegressor
    from fitdoctor.models.smooth import AdditiveClassifier as AdditiveClassifier
    from fitdoctor.models.smooth import AdditiveRegressor as AdditiveRegressor
    from fitdoctor.models.smooth import KernelClassifier as KernelClassifier
    from fitdoctor.models.smooth import KernelRegressor as KernelRegressor
    from fitdoctor.models.table_model import TableModel as TableModel
    from fitdoctor.storage.model_file import load as load
    from fitdoctor.storage.model_file import save as save
    from fitdoctor.tables.read import read_table as read_table

# Names load on first use, so that the command line starts without numpy or scikit-learn.
_MODULE_OF = {
    "AdditiveClassifier": "models.smooth",
    "AdditiveRegressor": "models.smooth",
    "BoostingClassifier": "models.boosting",
    "BoostingRegressor": "models.boosting",
    "KernelClassifier": "models.smooth",
    "KernelRegressor": "models.smooth",
    "InputError": "errors",
    "LinearClassifier": "models.linear",
    "LinearRegressor": "models.linear",
    "LogLinearRegressor": "models.log_linear",
    "MLPClassifier": "models.network",
    "MLPRegressor": "models.network",
    "bias_variance": "api.bias_variance",
    "compare": "api.compare",
    "diagnose": "api.diagnose",
    "learning_curve": "api.learning_curve",
    "metrics": "metrics",
    "read_table": "tables.read",
    "simulate": "api.simulate",
    "split": "api.split",
    "stable_features": "api.stable_features",
    "subgroups": "api.subgroups",
    "save": "storage.model_file",
    "load": "storage.model_file",
    "TableModel": "models.table_model",
    "tune": "api.tune",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    return module if name == _MODULE_OF[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
