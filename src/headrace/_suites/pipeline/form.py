"""The pipeline race's form on the dashboard."""

import headrace as hr
from headrace._suites.library_axis import library_field
from headrace._suites.pipeline.config import CYCLE_LENGTH

FORM = hr.Form(
    title="Pipeline",
    sections={"Workload": ["preset", "shape", "k"], "Race": ["library", "parallelism", "buffer_size"]},
    fields={
        "k": hr.Field("Work per element (k)"),
        "parallelism": hr.Field(help=f"In interleave, {CYCLE_LENGTH} at most. Only tensorflow has auto."),
        "library": library_field(),
        "element_sleep_ms": hr.Field("Element sleep (ms)"),
        "consumer_sleep_ms": hr.Field("Consumer sleep (ms)"),
    },
    samples={"Parallel map": "samples/pipeline.json.gz"},
)
