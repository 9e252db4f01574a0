"""CancerNet's network: a variational autoencoder with a classifier on its latent vector (Gore and Azad, 2022)."""

from typing import Any

import tensorflow as tf
from keras import ops

from pipelines.models.layers import FusedAdam, cross_entropy, dense_stack


def divergence(mean: Any, log_variance: Any) -> Any:
    """KL of each sample's latent distribution from the standard normal."""
    return 0.5 * ops.sum(ops.square(mean) + ops.exp(log_variance) - log_variance - 1, axis=1)


class Autoencoder:
    def __init__(
        self, features: int, classes: int, widths: tuple[int, int, int], weight: float, rate: float, policy: str
    ) -> None:
        hidden, latent, head = widths
        self.weight = weight
        self.predictor = dense_stack(
            features, [hidden, latent, head, classes], [True, False, True, False], dtype=policy
        )
        """From input to logits through the latent mean: all that prediction needs."""
        self.log_variance = dense_stack(hidden, [latent], [False], dtype=policy, kernel_initializer="zeros")
        self.decoder = dense_stack(latent, [hidden, features], [True, False], dtype=policy)
        self.variables = [*self.predictor.weights, *self.log_variance.weights, *self.decoder.weights]
        self.optimiser = FusedAdam(rate)
        self.optimiser.build(self.variables)

    def _forward(self, inputs: Any, truth: Any, noise: Any) -> tuple[Any, Any]:
        """The decoder's logits, and the loss without its reconstruction term."""
        encode, to_mean, head, classify = self.predictor.layers
        hidden = encode(inputs)
        mean = ops.cast(to_mean(hidden), "float32")
        # Adam's first steps move thousands of inputs' weights in step, which can overflow the exponential.
        log_variance = ops.minimum(ops.cast(self.log_variance(hidden), "float32"), 10.0)
        latent = mean + ops.exp(0.5 * log_variance) * noise
        loss = cross_entropy(truth, classify(head(latent))) + self.weight * divergence(mean, log_variance)
        return self.decoder(latent), ops.mean(loss)

    def loss(self, inputs: Any, betas: Any, truth: Any, noise: Any) -> Any:
        """weight x (reconstruction + KL) + cross-entropy, with binary cross-entropy summed over the features."""
        decoded, rest = self._forward(inputs, truth, noise)
        reconstruction = ops.binary_crossentropy(betas, ops.cast(decoded, "float32"), from_logits=True)
        return rest + self.weight * ops.mean(ops.sum(reconstruction, axis=1))

    def gradients(self, inputs: Any, betas: Any, truth: Any, noise: Any) -> tuple[list[Any], Any]:
        """Those of `loss`. The reconstruction's is sigmoid minus target, so its costly value is never computed."""
        with tf.GradientTape() as tape:
            decoded, rest = self._forward(inputs, truth, noise)
        share = self.weight / ops.cast(ops.shape(betas)[0], "float32")
        slope = ops.cast((ops.sigmoid(ops.cast(decoded, "float32")) - betas) * share, decoded.dtype)
        return tape.gradient([decoded, rest], self.variables, output_gradients=[slope, ops.ones_like(rest)]), rest

    @tf.function(reduce_retracing=True, autograph=False)
    def step(self, inputs: Any, betas: Any, truth: Any, noise: Any) -> Any:
        gradients, rest = self.gradients(inputs, betas, truth, noise)
        self.optimiser.apply(gradients, self.variables)
        return rest

    @tf.function(reduce_retracing=True, autograph=False)
    def logits(self, inputs: Any) -> Any:
        return ops.cast(self.predictor(inputs), "float32")
