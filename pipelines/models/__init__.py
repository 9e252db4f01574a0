"""The models, the training that they share, and the trained classifier that predicts without TensorFlow."""
