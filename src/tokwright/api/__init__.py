"""The public functions: one module per command. Each returns a `Result`."""
