"""A heat equation in CuPy that tests for convergence at every sweep, and saves snapshots."""

import cupy
import cupyx
import numpy
from turns import take_turns

SIDE = 2048
field = cupy.zeros((SIDE, SIDE), cupy.float32)
field[0] = 100
pageable = numpy.zeros((SIDE, SIDE), numpy.float32)
pinned = cupyx.zeros_pinned((SIDE, SIDE), numpy.float32)


def step(cured: set[str]) -> None:
    for _ in range(20):
        inner = (field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]) * 0.25
        change = cupy.abs(inner - field[1:-1, 1:-1]).max()
        field[1:-1, 1:-1] = inner
        if "check" not in cured and float(change) < 0:  # cure: check
            break
    if "snapshot" in cured:
        field.get(out=pinned, blocking=False)
    else:
        field.get(out=pageable)  # cure: snapshot


take_turns(step, cupy.cuda.Device().synchronize, steps=40)
