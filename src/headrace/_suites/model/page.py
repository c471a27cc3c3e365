"""The model race's results: Headrace against each kind of rival, the ranking, and where the time goes."""

from headrace.page import Bars, Fastest, Page, Phases, Ranking, Speedup

PAGE = Page(
    [
        Fastest(),
        Speedup("Speed-up over PyTorch", of="headrace", over="pytorch"),
        Speedup("Over ONNX Runtime", of="headrace", over="onnxruntime"),
        Speedup("Over OpenVINO", of="headrace", over="openvino"),
        Ranking(baseline="pytorch", figures={"error": "Relative error", "setup": "Set-up"}),
        Phases("Where the time goes, by kind of layer"),
        Bars("Set-up", "setup", by="library", about="Optimising or compiling, once. Lower is better."),
        Bars("CPU use", "cpu_cores", by="library", about="Cores kept busy while it was timed."),
    ],
    title="Model race",
    contender="library",
)
