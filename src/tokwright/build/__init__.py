"""The merge engine, changes to a vocabulary, and writing a model's folder."""
