"""`tokwright compare`."""
