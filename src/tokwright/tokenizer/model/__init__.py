"""What a tokenizer is, as frozen types. Formats read into these, and engines run them."""
