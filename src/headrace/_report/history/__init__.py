"""Series over commits as text and as data."""
