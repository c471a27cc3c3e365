"""The one result type, its file, and the statistics that are derived from it on reading."""
