"""`tokwright diff`."""
