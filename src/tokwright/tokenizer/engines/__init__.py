"""Adapters over the libraries that really produce the ids."""
