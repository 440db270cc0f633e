"""Runs one peer on one saved network problem, in the peers' own environment. networks.py calls it."""

import os
import sys
import time
import warnings
from itertools import pairwise

import numpy as np

os.environ.setdefault("KERAS_BACKEND", "jax")
# Keras is timed on this many epochs of one penalty, after a first that compiles, and scaled up.
KERAS_EPOCHS = 30


def jax_sweep(problem):
    """Whole epochs under jit and scan; the penalties under vmap or one by one, whichever is faster."""
    import jax
    import jax.numpy as jnp

    x, y, widths, batch = jnp.array(problem["x"]), jnp.array(problem["y"]), problem["widths"], int(problem["batch"])
    rate, epochs, seed, whole = float(problem["rate"]), int(problem["epochs"]), int(problem["seed"]), len(y) // batch

    def outputs(layers, rows):
        for matrix, bias in layers[:-1]:
            rows = jax.nn.relu(rows @ matrix + bias)
        return rows @ layers[-1][0] + layers[-1][1]

    def objective(layers, rows, l2):
        scores = outputs(layers, x[rows])
        if widths[-1] == 1:
            loss = jnp.square(scores[:, 0] - y[rows])
        else:
            loss = -jnp.sum(jax.nn.log_softmax(scores) * jax.nn.one_hot(y[rows], widths[-1]), axis=1)
        return loss.mean() + l2 * sum(jnp.square(matrix).sum() for matrix, _ in layers[:-1])

    def train(l2, orders):
        def step(state, rows):
            layers, mean, square, count = state
            gradient = jax.grad(objective)(layers, rows, l2)
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
            size = rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            layers = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-7), layers, mean, square)
            return (layers, mean, square, count + 1), None

        def epoch(state, order):
            state, _ = jax.lax.scan(step, state, order[: whole * batch].reshape(whole, batch))
            return step(state, order[whole * batch :]) if len(y) % batch else (state, None)

        start, keys = jax.nn.initializers.glorot_uniform(), jax.random.split(jax.random.key(seed), len(widths) - 1)
        layers = [(start(key, shape), jnp.zeros(shape[1])) for key, shape in zip(keys, pairwise(widths), strict=True)]
        zeros = jax.tree.map(jnp.zeros_like, layers)
        return outputs(jax.lax.scan(epoch, (layers, zeros, zeros, 1.0), orders)[0][0], problem["held_out"])

    orders = jnp.array(np.random.default_rng(seed).permuted(np.tile(np.arange(len(y)), (epochs, 1)), axis=1))
    l2s, times = jnp.array(problem["l2s"]), []
    for sweep in (jax.vmap(train, (0, None)), lambda l2s, orders: jax.lax.map(lambda l2: train(l2, orders), l2s)):
        compiled = jax.jit(sweep).lower(l2s, orders).compile()
        started = time.perf_counter()
        scores = np.array(compiled(l2s, orders))
        times.append(time.perf_counter() - started)
    return min(times), scores


def scikit_learn(problem):
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    regression, batch, epochs = problem["widths"][-1] == 1, int(problem["batch"]), int(problem["epochs"])
    started, scores = time.perf_counter(), []
    for l2 in problem["l2s"]:
        # Its penalty is alpha/2 per batch, and its squared error is halved.
        model = (MLPRegressor if regression else MLPClassifier)(
            hidden_layer_sizes=problem["widths"][1:-1].tolist(),
            alpha=l2 * batch * (1 if regression else 2),
            batch_size=batch,
            learning_rate_init=float(problem["rate"]),
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=int(problem["seed"]),
        ).fit(problem["x"], problem["y"])
        held_out = problem["held_out"]
        scores.append(model.predict(held_out)[:, None] if regression else np.log(model.predict_proba(held_out) + 1e-30))
    return time.perf_counter() - started, np.array(scores)


def keras_model(problem, l2):
    import keras

    inputs, *hidden, outputs = problem["widths"].tolist()
    layers = [keras.layers.Dense(units, "relu", kernel_regularizer=keras.regularizers.L2(l2)) for units in hidden]
    model = keras.Sequential([keras.Input((inputs,)), *layers, keras.layers.Dense(outputs)])
    loss = "mse" if outputs == 1 else keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(float(problem["rate"])), loss)
    return model


def keras_sweep(problem):
    model, data = keras_model(problem, 0.01), (problem["x"], problem["y"], int(problem["batch"]))
    model.fit(*data, verbose=0)
    started = time.perf_counter()
    model.fit(*data, epochs=KERAS_EPOCHS, verbose=0)
    return (time.perf_counter() - started) / KERAS_EPOCHS * problem["epochs"] * len(problem["l2s"]), np.empty(0)


def keras_steps(problem):
    """The weights after one pass over the rows in order, from the given start."""
    model = keras_model(problem, float(problem["l2s"][0]))
    model.set_weights([problem[f"start{index}"] for index in range(len(model.weights))])
    model.fit(problem["x"], problem["y"], int(problem["batch"]), shuffle=False, verbose=0)
    return 0.0, np.concatenate([weights.ravel() for weights in model.get_weights()])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, problem_file, result_file = sys.argv[1:]
    seconds, values = globals()[peer](dict(np.load(problem_file)))
    np.savez(result_file, seconds=seconds, values=values)
