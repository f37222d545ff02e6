"""`tokwright morphology`."""
