"""The command line: arguments, progress and exit codes."""

import logging
import sys
from io import TextIOWrapper

from outsample.cli.commands import LEAK_FOUND, app
from outsample.cli.terminal import NoteHandler, printable
from outsample.core.errors import InputError, LeakError
from outsample.core.startup import collect_garbage_rarely

BAD_INPUT = 2


def main() -> None:
    collect_garbage_rarely()
    log = logging.getLogger("outsample")
    log.setLevel(logging.INFO)
    log.handlers = [NoteHandler()]
    if isinstance(sys.stdout, TextIOWrapper):  # A symbol may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="outsample")
    except (InputError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(LEAK_FOUND if isinstance(error, LeakError) else BAD_INPUT)
