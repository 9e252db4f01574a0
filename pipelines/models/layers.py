"""Keras pieces that the networks share. Import this only after `start_tensorflow`."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops


def dense_stack(inputs: int, widths: Sequence[int], relu: Sequence[bool], **options: Any) -> keras.Sequential:
    # Keras numbers unnamed layers by how many came before, and writes the names into the weights' file.
    layers = [
        keras.layers.Dense(width, "relu" if bent else None, name=f"layer_{depth}", **options)
        for depth, (width, bent) in enumerate(zip(widths, relu, strict=True))
    ]
    return keras.Sequential([keras.Input((inputs,)), *layers], name="network")


def cross_entropy(truth: Any, logits: Any) -> Any:
    return ops.sparse_categorical_crossentropy(truth, ops.cast(logits, "float32"), from_logits=True)


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam in one pass over each variable. With tens of millions of weights its eight passes cost as much as
    the matrix products."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=ops.power(self.beta_1, step),
            beta2_power=ops.power(self.beta_2, step),
            lr=ops.cast(learning_rate, "float32"),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
