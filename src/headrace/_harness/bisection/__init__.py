"""`headrace bisect`: the commit that made a benchmark slower."""
