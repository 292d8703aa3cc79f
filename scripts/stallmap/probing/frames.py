"""Where a held thread stands.

The thread may keep the GIL while it is held, so no Python code can look at it. Instead the probe
sends it a signal, on which faulthandler writes the thread's frames without taking the GIL.
"""

import faulthandler
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from stallmap.probing.result import Frame

# Ignored by default, so one that comes late does no harm.
SIGNAL = signal.SIGURG

_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")
_OWN_FOLDER = Path(__file__).parent
_STANDARD_LIBRARY = Path(os.__file__).parent
# The probe that has the handler. Not a lock, which Ctrl-C could leave taken.
_owner: dict[int, list[Frame]] = {}


@contextmanager
def stack_on_signal() -> Iterator[tuple[int, list[Frame]]]:
    """Gives the signal to send, or 0 if another probe has the handler, and a list.

    On leaving, fills the list with the stack at the last signal, innermost frame first.
    """
    stack: list[Frame] = []
    with TemporaryFile("w+", encoding="ascii") as dumps:
        try:
            if _owner.setdefault(SIGNAL, stack) is not stack:
                yield 0, stack
                return
            faulthandler.register(SIGNAL, dumps, all_threads=False)
            yield SIGNAL, stack
        finally:
            if _owner.get(SIGNAL) is stack:
                try:
                    faulthandler.unregister(SIGNAL)
                finally:
                    del _owner[SIGNAL]
        dumps.seek(0)
        last = dumps.read().rpartition("(most recent call first):\n")[2]
    frames = (
        Frame(_text(file), int(line), _text(name)) for file, line, name in _FRAME.findall(last)
    )
    stack.extend(frame for frame in frames if Path(frame.file).parent != _OWN_FOLDER)


def _text(escaped: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1][1:], 16)), escaped)


def is_library(frame: Frame) -> bool:
    path = Path(frame.file)
    return (
        frame.file.startswith(("<frozen ", "<eval_with_key>"))
        or path.is_relative_to(_STANDARD_LIBRARY)
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    )
