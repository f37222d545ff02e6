"""Corpora: finding files, reading documents, and counting each distinct chunk once."""
