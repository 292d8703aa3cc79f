"""The wrapper that gives every script the same exit statuses."""

import sys
from collections.abc import Callable
from pathlib import Path

from stallmap.output.text import printable
from stallmap.runs import InputError


def run_command(main: Callable[[], int]) -> int:
    """main's status, or 2 after one line on stderr if it could not do the job."""
    try:
        return main()
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        message = "interrupted"
    print(f"{Path(sys.argv[0]).name}: {printable(message)}", file=sys.stderr)
    return 2
