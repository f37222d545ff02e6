"""Building tokenizers: one merge engine, `train` and `equalize` on it, and `convert`."""
