"""`--mine FILE.py:FUNCTION`: the user's own loader as a contender."""
