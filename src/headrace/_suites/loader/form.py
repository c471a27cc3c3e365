"""The loader race's form on the dashboard."""

import headrace as hr
from headrace._suites.library_axis import library_field
from headrace._suites.loader.contenders import CONTENDERS

_DATA_SET_SIZES = [100, 256, 512, 1024, 2000, 5000, 10_000, 20_000, 50_000]

FORM = hr.Form(
    title="Loader",
    sections={
        "Data": ["data", "preset", "samples", "image_size"],
        "Storage": ["cache", "simulated_latency_ms"],
        "Race": ["workers", "batch_size", "library", "mine"],
    },
    fields={
        "data": hr.Field("Data source", "A folder of images, a tar, Parquet or a URL.", clears_preset=True),
        "synthetic": hr.Field("Generated photos", control="menu"),
        "samples": hr.Field("Data set size", help="", control="slider", options=_DATA_SET_SIZES),
        "image_size": hr.Field(help="", control="segments", options=[224, 256, 384, 512]),
        "cache": hr.Field("Page cache", "Warm unless chosen. Cold empties it before every epoch."),
        "simulated_latency_ms": hr.Field("Simulated latency, ms", "Each opening of a file waits this long."),
        "workers": hr.Field(help="", control="slider", options=range(1, 17)),
        "batch_size": hr.Field(help="", control="slider", options=[2**power for power in range(9)]),
        "library": library_field(CONTENDERS),  # Choosing a loader of your own is what enters it.
        "mine": hr.Field("Your own loaders", help=""),
    },
    sweeps={"workers": [1, 2, 4, 8, 16], "batch_size": [8, 16, 32, 64, 128, 256]},
    samples={
        "Sweeps of workers and batch size": "samples/loader-sweep.json.gz",  # First: it fills all charts.
        "Race of 11 contenders": "samples/loader.json.gz",
    },
)
