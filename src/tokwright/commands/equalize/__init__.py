"""`tokwright equalize`."""
