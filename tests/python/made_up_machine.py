"""A made-up machine with the kinds of noise that a comparison must see through."""

import numpy as np

import made_up
from made_up import MadeUpFamily, axis_columns, column, sweep
from stallmap.compare.samples import Samples
from stallmap.compare.timings import Timings
from stallmap.runs import Column

PROCESSES = 10
AXES = {
    "transfer": sweep(
        call=["cudaMemcpy", "cudaMemcpyAsync"],
        src=made_up.MEMORY[:3],
        bytes=[4**power for power in range(1, 15)],
        stream=made_up.STREAMS[:2],
    ),
    "launch": sweep(call=["kernel", "graph"], bytes=[0, 64, 512, 4096], stream=made_up.STREAMS),
    "allocation": sweep(call=["cudaMalloc", "cudaFree"], bytes=[8**power for power in range(8)]),
}
CASES = [
    "/".join([family, *(f"{axis}:{value}" for axis, value in axes.items())])
    for family, cases in AXES.items()
    for axes in cases
]


def having(*words):
    return np.array([all(word in f"{case}/" for word in words) for case in CASES])


def drift(chance, size=0.02):
    """How far each case is off in one run: as a whole, by family, by class and alone."""
    classes = [having(""), having("src:pageable"), *(having(f"{family}/") for family in AXES)]
    together = sum(chance.normal(0, size) * members for members in classes)
    return together + chance.normal(0, size / 4, len(CASES))


def processes(chance):
    """Logarithms by case and process, with workers' luck, two modes and outliers."""
    shape = (len(CASES), PROCESSES)
    luck = sum(np.outer(having(f"{name}/"), chance.normal(0, 0.04, PROCESSES)) for name in AXES)
    spread = np.random.default_rng(0).lognormal(np.log(0.015), 0.4, (len(CASES), 1))
    two_modes = having("bytes:4096/")[:, None] * chance.integers(0, 2, shape) * 0.3
    outliers = (chance.random(shape) < 0.01) * chance.exponential(0.5, shape)
    return luck + spread * chance.normal(size=shape) + two_modes + outliers


def timings(seed, change=0.0, paired=False, runs=1, drift_size=0.02):
    """`change` is the true log ratio, for all cases or for each."""
    chance = np.random.default_rng(seed)
    drifts = [[drift(chance, drift_size) for _ in range(runs)] for _ in range(2)]
    old, new = (
        np.stack([offset[:, None] + processes(chance) for offset in side], axis=1)
        for side in (drifts[0], drifts[0 if paired else 1])
    )
    described = Column("total_us_p50", "timing", unit="us", better="lower", judged=True)
    new += np.reshape(change, (-1, 1, 1))
    return Timings(
        CASES, [described] * len(CASES), Samples(old, new, paired), drift_is_measured=runs > 1
    )


def write_run(folder, seed, change=0.0, drift_size=0.02, **manifest):
    chance = np.random.default_rng(seed)
    values = iter(10 * np.exp((drift(chance, drift_size) + change)[:, None] + processes(chance)))
    families = []
    for name, cases in AXES.items():
        columns = [*axis_columns(*cases[0]), column("total_us_p50", "timing", "us", "lower")]
        families.append(MadeUpFamily(name, columns))
        for axes in cases:
            for process, value in enumerate(next(values)):
                families[-1].add(axes, process, total_us_p50=float(value))
    return made_up.write_run(folder, families, **manifest)
