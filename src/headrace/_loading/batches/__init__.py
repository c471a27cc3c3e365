"""Stage 5: columns into a tuple or dictionary, in the user's framework and on their device."""
