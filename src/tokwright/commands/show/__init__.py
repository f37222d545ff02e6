"""`tokwright show`."""
