"""Results as terminal text, CSV, Markdown, LaTeX and HTML."""
