"""`tokwright count`."""
