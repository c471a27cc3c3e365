"""The built-in suites. Each is an ordinary benchmark module, which only worker processes import."""

SUITES = {
    "loader": "headrace._suites.loader",
    "transforms": "headrace._suites.transforms",
    "pipeline": "headrace._suites.pipeline",
    "storage": "headrace._suites.storage",
    "conv": "headrace._suites.conv",
}

EXAMPLES = {
    "loader": "--data photos/ --library headrace,pytorch --workers 1,2,4",
    "transforms": "--transform Resize,ColorJitter --image-size 384",
    "pipeline": "--shape map --library threads --parallelism 1,2,4",
    "storage": "--shape 256,256,256 --box 1,0,0 --library all",
    "conv": "--layer alexnet --batch-size 16 --quick",
}
"""Flags that show what each suite is for, in `--help`."""
