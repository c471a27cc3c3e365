"""The model race's form on the dashboard."""

import headrace as hr
from headrace._suites.library_axis import library_field
from headrace._suites.model.names import FAMILIAR

FORM = hr.Form(
    title="Model",
    sections={"Workload": ["model", "batch_size", "image_size"], "Race": ["library", "threads"]},
    fields={
        "model": hr.Field("Networks", "Add your own with headrace serve --mine.", options=list(FAMILIAR)),
        "batch_size": hr.Field(help="", half=True),
        "image_size": hr.Field(help="", half=True),
        "library": library_field(),
        "threads": hr.Field(help="Pinned to as many cores."),
    },
    samples={"Race of five runtimes": "samples/model.json.gz"},
)
