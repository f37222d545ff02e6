"""Where each token came from, which characters were lost, and why."""
