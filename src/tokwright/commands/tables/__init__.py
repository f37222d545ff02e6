"""`tokwright tables`."""
