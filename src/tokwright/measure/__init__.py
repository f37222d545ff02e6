"""Measurements. Each returns plain data, ready for JSON."""
