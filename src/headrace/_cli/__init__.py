"""The `headrace` command: one file for each subcommand."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from headrace._results.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 128 + signal.SIGINT
_PIPE_CLOSED = 128 + signal.SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal that lacks "×" should still get its table.
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with _kept_until_exit() if arguments is None else nullcontext():
            # Here, so that Ctrl-C during the imports is handled too.
            from headrace._cli.app import dispatch, make_app

            app = make_app(words)
        status = dispatch(app, words)
        sys.stdout.flush()
        return status
    except InputError as error:
        from headrace._cli.recording import redactor_for
        from headrace._report.text import printable

        print(f"headrace: {printable(redactor_for(words).name(str(error)))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


@contextmanager
def _kept_until_exit() -> Iterator[None]:
    """Hide what the block makes from the garbage collector, which would search the imports in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
