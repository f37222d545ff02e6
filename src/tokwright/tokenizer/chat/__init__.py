"""Chat templates: the one place where a conversation becomes the text that a model is fed."""
