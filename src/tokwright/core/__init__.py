"""What every layer uses: ragged arrays, kernels, Unicode, hashing, files and errors."""
