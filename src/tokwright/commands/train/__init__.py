"""`tokwright train`."""
