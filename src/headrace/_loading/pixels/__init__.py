"""Stage 4: decoding and transforming, in native workers wherever they can."""
