"""Stores a result as its suite's sample, without what it says about this machine's folders and packages.

python tests/dashboard/store_sample.py result.json
"""

import gzip
import json
import re
import sys
from pathlib import Path

SUITES = Path(__file__).parents[2] / "src/headrace/_suites"

if __name__ == "__main__":
    run = json.loads(Path(sys.argv[1]).read_text())
    del run["conditions"], run["request"]["folder"]
    run["command"] = re.sub(r" (-o|--output) \S+", "", run["command"])
    suite = run["request"]["target"]
    sample = SUITES / suite / "samples" / f"{suite}.json.gz"
    sample.write_bytes(gzip.compress(json.dumps(run).encode(), mtime=0))
    print(sample)
