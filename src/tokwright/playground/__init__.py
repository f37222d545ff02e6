"""The live playground."""
