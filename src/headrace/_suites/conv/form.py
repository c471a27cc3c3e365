"""The convolution race's form on the dashboard."""

import headrace as hr
from headrace._suites.conv.layers import DEFAULT_LAYER
from headrace._suites.library_axis import library_field

_SIZES = [
    *("input_channels", "output_channels", "input_size", "kernel_size"),
    *("batch_size", "padding", "stride", "dilation", "groups", "iterations"),
]

FORM = hr.Form(
    title="Convolution",
    sections={"Workload": ["layer", *_SIZES], "Race": ["algorithm", "library"]},
    fields={
        "layer": hr.Field(help="Fills in the sizes below. Edit any of them.", control="menu"),
        **dict.fromkeys(_SIZES, hr.Field(help="", half=True)),
        "algorithm": hr.Field("Algorithms", "ft is FFT and wt is Winograd. Some rivals run only as auto."),
        "threads": hr.Field(help="Pinned to as many cores."),
        "library": library_field(),
    },
    start={"layer": DEFAULT_LAYER},
    samples={"One layer": "samples/conv.json.gz"},
)
