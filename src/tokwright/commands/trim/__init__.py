"""Cutting a vocabulary down to the languages of a corpus."""
