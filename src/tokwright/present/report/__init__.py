"""The report: sections of blocks, written as one HTML page or as Markdown."""
