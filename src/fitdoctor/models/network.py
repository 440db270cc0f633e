"""Small fully connected networks."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.known_settings import Setting, penalty_steps, switch_on, times, whole_times, width_steps
from fitdoctor.models.native import NativeClassifier, NativeModel, NativeRegressor
from fitdoctor.models.registry import Contender, Family, Part, changed_settings, register
from fitdoctor.models.search import is_auto, values_in
from fitdoctor.models.settings import require_flag, require_number, require_whole
from fitdoctor.plan import Structure, partition
from fitdoctor.solvers.logistic import probabilities
from fitdoctor.solvers.network import Network
from fitdoctor.solvers.network_training import Rows, Schedule, train
from fitdoctor.solvers.training_set import CONSTANT_TOLERANCE
from fitdoctor.sweep import Settings

MAX_WEIGHTS = 50_000_000
HELD_OUT_SHARE = 0.15
# Early stopping waits this many epochs for a better loss, or this many steps if that is longer.
PATIENCE_EPOCHS, PATIENCE_STEPS = 10, 300
PREDICTION_CHUNK = 4_096


@dataclass(frozen=True)
class Standardiser:
    mean: Any = 0.0
    deviation: Any = 1.0

    @classmethod
    def of(cls, values: np.ndarray) -> "Standardiser":
        mean, deviation = values.mean(axis=0), (values - values[0]).std(axis=0)
        # A column that was constant in training has untrained weights, so later values of it must not count.
        return cls(mean, np.where(deviation > CONSTANT_TOLERANCE * np.abs(mean), deviation, np.inf))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.unit + self.mean

    @property
    def unit(self) -> Any:
        return np.nan_to_num(self.deviation, posinf=0)


@dataclass(frozen=True)
class TrainedNetwork:
    network: Network
    inputs: Standardiser
    target: Standardiser
    training_losses: np.ndarray
    validation_losses: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        chunks = np.array_split(x, 1 + len(x) // PREDICTION_CHUNK)
        outputs = np.vstack([self.network.outputs(self.inputs.apply(chunk)) for chunk in chunks])
        return self.target.undo(outputs[:, 0]) if outputs.shape[1] == 1 else probabilities(outputs)


class NetworkModel(NativeModel):
    """What the two networks share."""

    predictor_: TrainedNetwork

    def __init__(
        self,
        hidden: int | tuple[int, ...] = (64, 32),
        l2: float = 0.0,
        learning_rate: float = 0.001,
        epochs: int = 200,
        batch_size: int = 32,
        early_stopping: bool = False,
        scale: bool = True,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.l2 = l2
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.early_stopping = early_stopping
        self.scale = scale
        self.random_state = random_state

    def _hidden_widths(self) -> list[int]:
        widths: Any = self.hidden if np.iterable(self.hidden) else [self.hidden]
        if not all(isinstance(width, Integral) and int(width) > 0 for width in widths):
            raise InputError(f"hidden must list the layers' widths, such as (120, 40), not {self.hidden!r}.")
        return list(widths)

    def check_settings(self) -> None:
        self._hidden_widths()
        require_number("l2", self.l2, 0)
        require_number("learning_rate", self.learning_rate, 0, above=True)
        require_whole("epochs", self.epochs, 1)
        require_whole("batch_size", self.batch_size, 1)
        require_flag("early_stopping", self.early_stopping)
        require_flag("scale", self.scale)

    def learn(
        self, x: np.ndarray, y: np.ndarray, classes: int | None, validation: Rows | None = None
    ) -> TrainedNetwork:
        rng, widths = self._rng(), [x.shape[1], *self._hidden_widths(), classes or 1]
        if (count := sum((a + 1) * b for a, b in pairwise(widths))) > MAX_WEIGHTS:
            raise InputError(f"The network has {count:,} weights, and the limit is {MAX_WEIGHTS:,}. Narrow its layers.")
        if self.early_stopping and validation is None and len(y) > 1:
            shares = [1 - HELD_OUT_SHARE, HELD_OUT_SHARE]
            kept, held_out = partition(Structure(len(y), y if classes else None), shares, rng)
            x, y, validation = x[kept], y[kept], (x[held_out], y[held_out])
        inputs = Standardiser.of(x) if self.scale else Standardiser()
        target = Standardiser.of(y) if self.scale and classes is None else Standardiser()

        def prepared(x: np.ndarray, y: np.ndarray) -> Rows:
            with np.errstate(over="ignore"):  # reported as divergence
                return inputs.apply(x).astype(np.float32, order="C"), target.apply(y).astype(np.float32)

        patience = max(PATIENCE_EPOCHS, PATIENCE_STEPS // -(-len(y) // self.batch_size))
        stops = self.early_stopping and validation is not None
        schedule = Schedule(
            self.l2, float(self.learning_rate), self.epochs, self.batch_size, patience if stops else None
        )
        network = Network.glorot(widths, rng)
        losses = train(network, prepared(x, y), validation and prepared(*validation), schedule, rng)
        return TrainedNetwork(network, inputs, target, *(loss * target.unit**2 for loss in losses))

    def fit(self, X: Any, y: Any, validation: tuple[Any, Any] | None = None) -> Self:
        """`validation` is an (X, y) to score after each epoch. Early stopping uses it, or else 15% of the rows."""
        x, y, classes = self._checked(X, y)
        if validation is not None:
            held_x, held_y = validate_data(self, *validation, dtype=np.float64, reset=False)
            if classes is not None and not np.isin(held_y, self.classes_).all():
                raise InputError("The validation rows hold a class that the training rows lack.")
            validation = held_x, held_y.astype(float) if classes is None else np.searchsorted(self.classes_, held_y)
        self.predictor_ = self.learn(x, y, classes, validation)
        self.n_weights_ = len(self.predictor_.network.weights)
        return self

    @property
    def history_(self) -> pd.DataFrame:
        """Per epoch, the mean `train` loss over its batches and the `validation` loss, both without the penalty."""
        check_is_fitted(self)
        losses = {"train": self.predictor_.training_losses, "validation": self.predictor_.validation_losses}
        return pd.DataFrame(losses, pd.RangeIndex(1, len(losses["train"]) + 1, name="epoch"))

    @property
    def layers_(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's matrix (inputs, units) and bias. With `scale`, they act on standardised values."""
        check_is_fitted(self)
        return self.predictor_.network.layers()

    def summary(self) -> pd.DataFrame:
        """A row per layer: its `inputs` and `units`, its number of `weights` with biases, and their typical size."""
        rows = [
            (
                *matrix.shape,
                matrix.size + len(bias),
                np.sqrt(np.mean(np.square(matrix, dtype=float))),
                np.abs(matrix).max(),
            )
            for matrix, bias in self.layers_
        ]
        names = pd.Index([*(f"hidden {layer}" for layer in range(1, len(rows))), "output"], name="layer")
        return pd.DataFrame(rows, names, ["inputs", "units", "weights", "rms", "largest"])


class MLPRegressor(NativeRegressor, NetworkModel):
    """Minimises mean squared error + l2·Σw² over the hidden layers' weights, as Keras counts it.

    ReLU layers of the `hidden` widths and a linear output start Glorot-uniform, and are trained by Adam on shuffled
    batches, in float32. `scale` standardises the inputs and the target. `early_stopping` stops when the validation
    loss stalls, and restores the best weights. A fit that diverges raises an `ArithmeticError`.

    Parameters
    ----------
    hidden : int or tuple of int, default=(64, 32)
        The width of each hidden layer.
    l2 : float, default=0.0
        The strength of the penalty.
    learning_rate : float, default=0.001
        Adam's step size.
    epochs : int, default=200
        The most passes over the rows.
    batch_size : int, default=32
        The rows in each step.
    early_stopping : bool, default=False
        Hold out some rows, and stop when their loss stalls.
    scale : bool, default=True
        Standardise the inputs, and a numeric target.
    random_state : int, RandomState or None, default=None
        Seeds the fit.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], [x**2 for x in range(100)]
    >>> round(fd.MLPRegressor(random_state=0).fit(X, y).score(X, y), 2)
    1.0
    """


class MLPClassifier(NativeClassifier, NetworkModel):
    """As `MLPRegressor`, with an output per class and the softmax cross-entropy of those outputs as its loss.

    Parameters
    ----------
    hidden : int or tuple of int, default=(64, 32)
        The width of each hidden layer.
    l2 : float, default=0.0
        The strength of the penalty.
    learning_rate : float, default=0.001
        Adam's step size.
    epochs : int, default=200
        The most passes over the rows.
    batch_size : int, default=32
        The rows in each step.
    early_stopping : bool, default=False
        Hold out some rows, and stop when their loss stalls.
    scale : bool, default=True
        Standardise the inputs, and a numeric target.
    random_state : int, RandomState or None, default=None
        Seeds the fit.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], ["low"] * 50 + ["high"] * 50
    >>> fd.MLPClassifier(random_state=0).fit(X, y).predict([[10], [90]]).tolist()
    ['low', 'high']
    """


OWN = ["fitdoctor.NetworkModel"]


class Networks(Family):
    labels = {"mlp": "neural network"}
    estimators = {REGRESSION: MLPRegressor, CLASSIFICATION: MLPClassifier}
    order = 60
    costly = True
    saved = (
        Part("network", TrainedNetwork, "network inputs target training_losses validation_losses"),
        Part("layers", Network, "widths starts weights"),
        Part("standardiser", Standardiser, "mean deviation"),
    )
    remedies = (
        Setting(OWN, "hidden", 1, width_steps(4)),
        Setting(OWN, "l2", -1, penalty_steps(times(10, 100, unset=[0.001, 0.03]), times(0.1, 0.01))),
        Setting(OWN, "epochs", 1, {"train_longer": whole_times(4, most=400)}),
        Setting(OWN, "early_stopping", actions=switch_on("early_stopping")),
        Setting(OWN, "scale", actions=switch_on("scale")),
    )

    def contender(self, dataset: Dataset) -> Contender:
        """Small, large, and large with L2, each within a budget of rows seen."""
        rows = dataset.structure.size
        batch = int(2 ** np.clip(np.round(np.log2(rows / 50)), 5, 9))
        seen = np.clip(100 * rows, 60_000, 600_000) / max(1, dataset.encoded_width / 100)
        epochs = int(np.clip(seen / rows, 3, 300))
        model = self.estimators[dataset.target.task](
            early_stopping=True, learning_rate=0.005, epochs=epochs, batch_size=batch
        )
        large = (64, 32) if rows < 5_000 else (96, 48)
        l2s = [float(f"{strength / rows:.1g}") for strength in (0.5, 5)]
        return Contender(self.name, model, [{"hidden": [(8,)], "l2": [0.0]}, {"hidden": [large], "l2": [0.0, *l2s]}])

    def described(self, name: str, given: Settings, dataset: Dataset) -> Contender:
        """A network that the user describes is diagnosed as described, not as the panel would train it."""
        panel = self.contender(dataset)
        if not (fixed := {setting: value for setting, value in given.items() if not is_auto(value)}):
            return panel
        tuned = values_in(panel.model, panel.grid)
        tuned["l2"].append(10 * max(tuned["l2"]))  # it does not stop early, so it may need more penalty
        return Contender(name, type(panel.model)(**fixed), {each: tuned[each] for each in given if each not in fixed})

    def spec_settings(self, model: Any) -> Settings:
        return changed_settings(model) or {"hidden": model.hidden}


register(Networks())
