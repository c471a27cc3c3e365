"""Samples from the rows of a table: a DataFrame, a CSV or Parquet file, or a metadata file."""
