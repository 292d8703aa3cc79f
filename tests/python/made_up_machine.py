"""A made-up machine with the kinds of noise that a comparison must see through."""

import numpy as np

import made_up
from made_up import MadeUpFamily, axis_columns, column, sweep

PROCESSES = 5
PAIRED_PROCESSES = 10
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


def processes(chance, count=PROCESSES):
    """Logarithms by case and process, with workers' luck, two modes and outliers."""
    shape = (len(CASES), count)
    luck = sum(np.outer(having(f"{name}/"), chance.normal(0, 0.02, count)) for name in AXES)
    spread = np.random.default_rng(0).lognormal(np.log(0.015), 0.4, (len(CASES), 1))
    two_modes = having("bytes:4096/", "pageable")[:, None] * chance.integers(0, 2, shape) * 0.3
    outliers = (chance.random(shape) < 0.01) * chance.exponential(0.5, shape)
    return luck + spread * chance.normal(size=shape) + two_modes + outliers


def pair_figures(chance, pairs):
    """Log ratios of workers that took turns: mostly narrow, some with two modes, a few wild."""
    shape = (len(CASES), pairs)
    spread = np.random.default_rng(0).lognormal(np.log(0.012), 0.6, (len(CASES), 1))
    spread[having("bytes:268435456/")] = 0.15
    two_modes = having("bytes:4096/")[:, None] * np.subtract(*chance.integers(0, 2, (2, *shape)))
    return spread * chance.standard_t(5, shape) + 0.1 * two_modes


def families(seed, change=0.0, drift_size=0.02):
    chance = np.random.default_rng(seed)
    return _families(
        (drift(chance, drift_size) + change)[:, None, None] + processes(chance)[..., None]
    )


def paired_families(seed, change=0.0, turns=3):
    """Both sides of an interleaved run, beside a load that comes and goes between turns."""
    chance = np.random.default_rng(seed)
    shape = (len(CASES), PAIRED_PROCESSES, turns)
    old = processes(chance, PAIRED_PROCESSES)[..., None] + 0.5 * (chance.random(shape) < 0.3)
    new = old + pair_figures(chance, PAIRED_PROCESSES)[..., None] + np.reshape(change, (-1, 1, 1))
    old, new = (side + 0.5 * (chance.random(shape) < 0.03) for side in (old, new))
    return _families(old, with_turns=True), _families(new, with_turns=True)


def _families(logs, with_turns=False):
    """From logarithms by case, process and turn. A row holds its best turn."""
    values = iter((10 * np.exp(logs)).tolist())
    made = []
    for name, cases in AXES.items():
        columns = [*axis_columns(*cases[0]), column("total_us_p50", "timing", "us", "lower")]
        made.append(family := MadeUpFamily(name, columns))
        for axes in cases:
            for process, turns in enumerate(next(values)):
                family.add(axes, process, total_us_p50=min(turns))
                key = {"case": family.rows[-1]["case"], "process": process}
                for turn, value in enumerate(turns if with_turns else ()):
                    family.turns.append(key | {"turn": turn, "total_us_p50": value})
    return made
