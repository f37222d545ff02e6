"""`tokwright audit`."""
