"""zarrs: zarr-python with its codec pipeline in Rust."""

from typing import Any, ClassVar

from headrace._suites.storage.libraries.zarr import Zarr


class Zarrs(Zarr):
    CONFIG: ClassVar[dict[str, Any]] = {
        "codec_pipeline.path": "zarrs.ZarrsCodecPipeline",
        "codec_pipeline.strict": True,  # Or it would fall back on the Python pipeline, under its own name.
    }


STORE = Zarrs
