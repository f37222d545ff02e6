"""`tokwright report`."""
