"""GDL's network and its full-batch gradient descent (Sun et al., 2019), on sparse and distinct rows."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy import sparse

from pipelines.models.layers import dense_stack


def distinct_rows(matrix: sparse.csr_array, truth: np.ndarray, classes: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Each distinct row once, with how many samples of each class have it. Most controls are one and the same row."""
    matrix.sort_indices()
    seen: dict[bytes, int] = {}
    patterns = [seen.setdefault(row.tobytes(), len(seen)) for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    counts = np.zeros((len(seen), classes), np.float32)
    np.add.at(counts, (np.array(patterns), truth), 1)
    return matrix[np.unique(patterns, return_index=True)[1]], counts


def _as_tensor(matrix: Any) -> tf.SparseTensor:
    cells = sparse.csr_array(matrix).tocoo()
    return tf.SparseTensor(np.column_stack(cells.coords).astype(np.int64), cells.data, cells.shape)


class SiteNetwork:
    def __init__(self, matrix: sparse.csr_array, truth: np.ndarray, classes: int, params: Any) -> None:
        self.params = params
        rows, counts = distinct_rows(matrix, truth, classes)
        self._rows, self._targets = _as_tensor(rows), counts / len(truth)
        widths = [*params.hidden, classes]
        shape = (matrix.shape[1], widths, [True] * len(params.hidden) + [False])
        spread = keras.initializers.TruncatedNormal(
            stddev=params.initial_spread, seed=keras.random.SeedGenerator(params.seed)
        )
        self.current, self.averaged = (
            dense_stack(*shape, kernel_initializer=spread),
            dense_stack(*shape, kernel_initializer="zeros"),
        )
        self.averaged.set_weights(self.current.get_weights())
        self.steps = keras.Variable(0.0, trainable=False)
        self.state = [*self.current.weights, *self.averaged.weights, self.steps]

    @staticmethod
    def _logits(stack: keras.Sequential, rows: tf.SparseTensor) -> Any:
        first, *others = stack.layers
        hidden = ops.relu(ops.matmul(rows, first.kernel) + first.bias)
        for layer in others:
            hidden = layer(hidden)
        return hidden

    def cross_entropy(self) -> Any:
        """The mean over all training samples."""
        return -ops.sum(self._targets * ops.log_softmax(self._logits(self.current, self._rows)))

    @tf.function(autograph=False)
    def step(self) -> Any:
        params, done = self.params, self.steps
        with tf.GradientTape() as tape:
            loss = self.cross_entropy()
        rate = params.learning_rate * ops.power(params.decay, done / params.steps)
        # As TensorFlow's moving average does, early steps forget faster, so that the starting weights leave no trace.
        keep = ops.minimum(params.averaging, (1 + done) / (10 + done))
        gradients = tape.gradient(loss, self.current.weights)
        for weight, average, gradient in zip(self.current.weights, self.averaged.weights, gradients, strict=True):
            shrink = 1 - rate * params.l2 if weight.ndim == 2 else 1.0  # the gradient of l2 / 2 x the squared kernel
            weight.assign(weight * shrink - rate * gradient)
            average.assign(average * keep + weight * (1 - keep))
        self.steps.assign_add(1.0)
        return loss

    def averaged_logits(self, matrix: sparse.csr_array) -> np.ndarray:
        return self._logits(self.averaged, _as_tensor(matrix)).numpy()
