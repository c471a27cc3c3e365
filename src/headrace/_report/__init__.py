"""Turning runs into text: terminal tables, Markdown, CSV and JSON, and the progress bar."""
