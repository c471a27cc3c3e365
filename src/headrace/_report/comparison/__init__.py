"""A comparison as a table, Markdown, CSV or JSON."""
