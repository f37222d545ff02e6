"""One module per file format. Each turns a file's bytes into an engine."""
