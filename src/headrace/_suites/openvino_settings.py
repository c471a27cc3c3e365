"""How OpenVINO's CPU plug-in is set up in every race."""

from typing import Any


def cpu_settings(threads: int, streams: int = 1) -> dict[str, Any]:
    """Float32 on `threads` threads, which `streams` requests share."""
    return {
        "INFERENCE_PRECISION_HINT": "f32",  # It would choose bfloat16 wherever the CPU has that.
        "PERFORMANCE_HINT": "LATENCY" if streams == 1 else "THROUGHPUT",
        "NUM_STREAMS": str(streams),
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or it would leave some of the trial's cores idle.
    }
