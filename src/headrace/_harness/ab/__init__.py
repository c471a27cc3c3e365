"""`headrace ab`: two versions of the code, timed in turns."""
