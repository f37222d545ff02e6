"""Encoding a corpus quickly, with the ids that the real library gives."""
