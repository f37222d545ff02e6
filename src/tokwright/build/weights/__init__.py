"""A model's weights: finding the tensors that tokens index, and rewriting them without torch."""
