"""Finding the best knobs without measuring the whole grid."""
