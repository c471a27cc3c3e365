"""Which files of a source are tables."""

from headrace._loading.remote import Remote
from headrace._loading.sources.names import is_parquet
from headrace._loading.sources.whole_files import WholeFile, find_files

_TEXT_ENDINGS = tuple(
    f".{kind}{packing}" for kind in ("csv", "tsv") for packing in ("", ".gz", ".bz2", ".xz")
)


def find_tables(names: list[str], remote: Remote) -> list[WholeFile]:
    if not names:
        raise ValueError("source is an empty list")
    return find_files(names, _is_table, "table (.parquet, .csv or .tsv)", remote)


def _is_table(name: str) -> bool:
    return is_parquet(name) or name.lower().endswith(_TEXT_ENDINGS)
