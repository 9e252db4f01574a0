"""From a sample's values to a model's input. Training and prediction run this same code."""
