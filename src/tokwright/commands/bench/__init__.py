"""`tokwright bench`."""
