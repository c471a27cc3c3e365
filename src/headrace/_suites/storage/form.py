"""The storage race's form on the dashboard."""

import headrace as hr
from headrace._suites.library_axis import library_field

FORM = hr.Form(
    title="Storage",
    sections={
        "Workload": ["preset", "data", "shape", "box", "strategy"],
        "Race": ["library", "stored_chunks", "codec"],
    },
    fields={
        "data": hr.Field("Your array", "A Zarr, N5 or HDF5 path. It is only read.", clears_preset=True),
        "shape": hr.Field("Array shape", help=""),
        "box": hr.Field(help="What each operation reads. Separate several with semicolons."),
        "strategy": hr.Field(help=""),
        "library": library_field(),
        "stored_chunks": hr.Field(help=""),
        "codec": hr.Field(help=""),
        "dtype": hr.Field("Data type", control="menu"),
        "tensorstore_spec": hr.Field("TensorStore spec", clears_preset=True),
        "chunk_shape": hr.Field(clears_preset=True),
        "chunk_bytes": hr.Field(clears_preset=True),
        "in_flight": hr.Field(help="Operations under way at once; else two a core, and at least 8."),
        "alsologtostderr": hr.Field("Log to stderr"),
    },
    preset="overview",
    start={"strategy": ["random", "sequential"]},
    samples={"Overview": "samples/storage.json.gz"},
)
