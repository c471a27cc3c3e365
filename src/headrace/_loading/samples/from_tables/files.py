"""Reading a whole CSV, TSV, JSON Lines or Parquet file as a table."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from headrace._loading.errors import DamageError, SampleError, cause_of
from headrace._loading.extras import require
from headrace._loading.remote import RemoteError
from headrace._loading.samples.compression import compression_of, damage_errors, decompressed
from headrace._loading.samples.from_tables.columns import PythonColumn, Table, find_column
from headrace._loading.samples.request import Request
from headrace._loading.samples.whole_files import WholeFile

Report = Callable[[SampleError], None]


def read_table(file: WholeFile, is_parquet: bool, request: Request, report: Report) -> Table:
    """`report` hears of bad rows, which are left out. A bad file raises DamageError or OSError."""
    if not is_parquet and {"jsonl", "ndjson"} & set(file.name.lower().rsplit(".", 2)[1:]):
        return _read_json_lines(file, report)
    require("pyarrow", "tables", file.name)
    from headrace._loading.samples.from_tables.arrow import table_of_arrow
    from headrace._loading.samples.tables.parquet_file import ParquetFile

    return table_of_arrow(
        file.name, ParquetFile(file).read() if is_parquet else _read_csv(file, request, report)
    )


def _read_csv(file: WholeFile, request: Request, report: Report) -> Any:
    """Only the label has to be beyond doubt. Another column with two readings stays as it is written."""
    from headrace._loading.samples.tables.delimited import read_csv

    labels = [request.columns["label"].lower()] if "label" in request.columns else ["label", "labels"]
    read = partial(read_csv, file, may_stay_text=lambda name: name.lower() not in labels)
    keys = [request.columns["key"]] if "key" in request.columns else []
    try:
        table = read(report, texts=keys)
        if keys and (key := find_column(table.column_names, keys[0])) and key != keys[0]:
            return read(lambda _: None, texts=[key])  # The file has it in another letter case.
        return table
    except ValueError as error:
        cause, _, remedy = str(error).rpartition("; ")
        if not cause or "=" not in remedy:
            raise
        # The remedy is one of TableLoader's arguments.
        raise ValueError(f"{cause}; read it with pandas.read_csv, and pass the DataFrame") from None


def _read_json_lines(file: WholeFile, report: Report) -> Table:
    compression = compression_of(file.read(0, 16), file.name)
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open())
            content = (
                stack.enter_context(decompressed(stream, compression)) if compression else stream
            ).read()
    except RemoteError:
        raise
    except damage_errors(compression) as error:
        raise DamageError(f"it cannot be read ({cause_of(error)})") from error
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise ValueError(f"{file.name} is not UTF-8, as JSON has to be ({error})") from None
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                rows.append(_object_in(line))
        except (ValueError, RecursionError) as error:
            report(SampleError(file.name, f"line {number}", f"it is no JSON object ({error})"))
    if not rows:
        raise ValueError(f"{file.name} has no rows: each line must be one JSON object")
    names = dict.fromkeys(name for row in rows for name in row)
    return Table(file.name, {name: PythonColumn.of([row.get(name) for row in rows]) for name in names})


def _object_in(line: str) -> dict[str, Any]:
    if not isinstance(row := json.loads(line), dict):
        raise ValueError(f"it is of type {type(row).__name__}")
    return row
