"""`python -m headrace`."""

import sys

from headrace._cli import main

sys.exit(main())
