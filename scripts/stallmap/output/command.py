"""The wrapper that gives every script the same exit statuses. It imports no package."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stallmap.errors import InputError
from stallmap.output.text import printable

FAILURE = 2


def run_command(main: Callable[[], int]) -> int:
    """main's status, or 2 after the cause on stderr. Python's own 1 would mean a regression."""
    try:
        status = main()
        print(end="", flush=True)
        return status
    except (Exception, KeyboardInterrupt) as error:
        with suppress(OSError):
            print(f"{Path(sys.argv[0]).name}: {_cause(error)}", file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it ends, and then exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return FAILURE


def _cause(error: BaseException) -> str:
    match error:
        case OSError(filename=str() | Path()):
            return printable(f"{error.filename}: {error.strerror}")
        case InputError() | OSError():
            return printable(str(error))
        case ImportError():
            return printable(f"{error}; install the packages in stallmap's requirements.txt")
        case MemoryError():
            return "out of memory"
        case KeyboardInterrupt():
            return "interrupted"
    return "a fault in stallmap:\n" + "".join(traceback.format_exception(error)).rstrip()
