"""`tokwright convert`."""
