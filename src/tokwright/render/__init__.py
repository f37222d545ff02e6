"""A view as terminal text, CSV, Markdown, LaTeX or HTML."""
