"""One `Tokenizer` over every engine and file format."""
