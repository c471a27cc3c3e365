"""The built-in suites. Each is an ordinary benchmark module, which only worker processes import."""

SUITES = {
    "loader": "headrace._suites.loader",
    "storage": "headrace._suites.storage",
    "transforms": "headrace._suites.transforms",
    "pipeline": "headrace._suites.pipeline",
    "conv": "headrace._suites.conv",
}
