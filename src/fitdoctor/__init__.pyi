# The public names. Type checkers and editors read this file, and so does __init__.py.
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

__version__: str
