import sys
from pathlib import Path

# The tests share `seeds` and the Python target with `campaign.py`, which runs as a script in this folder.
sys.path.insert(0, str(Path(__file__).parent))
