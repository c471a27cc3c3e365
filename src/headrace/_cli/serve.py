"""`headrace serve`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.run import OPTIONS
from headrace._results.file import runs_folder


def serve(
    *files: str,
    mine: Annotated[list[str] | None, Parameter(metavar="CODE")] = None,
    port: Annotated[int | None, Parameter(metavar="N")] = None,
    host: Annotated[str, Parameter(metavar="ADDRESS")] = "127.0.0.1",
    runs: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
    allow_commands: bool = False,
) -> int:
    """Configure, run, watch and compare benchmarks in a browser.

    Open the URL that it prints. Jobs run one at a time, with the environment that the server started in.

    In a form, sweep numbers and words as in `1,2,4`, and sizes, paths and JSON as in `56x56; 112x112`.
    Sixteen jobs may wait, of up to 1,000 rounds each. An upload may have 64 MiB, and all together 1 GiB in
    1,000 files. Charts show at most 20 bars, 100 points a line or the newest 1,000 commits, but tables have
    every row.

    Example: headrace serve bench.py

    Args:
        files: Your own FILE.py[::name], which get pages beside the suites.
        mine: Your own code for forms to offer: a loader or a model as FILE.py:FUNCTION, or a path of tests.
            May be repeated.
        port: The port to listen on; with 0, any. Default: the first free one from 8642.
        host: The address to listen on. Whoever has the printed URL can run the benchmarks as you.
            Default: 127.0.0.1.
        runs: The folder of results. Default: the one in which `headrace run` saves.
        allow_commands: Let forms run the shell commands that are typed into them.
            Only on a loopback address.
    """
    from headrace._dashboard import server  # Its libraries would slow every other command's start.

    def ready(url: str) -> None:
        print(
            f"Runs are kept in {runs or runs_folder()}. Ctrl-C stops the dashboard, which is at:",
            file=sys.stderr,
        )
        print(url, flush=True)

    server.serve(files, mine or [], host, port, runs or runs_folder(), OPTIONS, ready, allow_commands)
    return 0
