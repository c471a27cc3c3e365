"""CSV and Parquet: files → shards → pieces → a pool of rows → batches. It imports without pyarrow."""

from headrace._loading.tables.loader import TableLoader

__all__ = ["TableLoader"]
