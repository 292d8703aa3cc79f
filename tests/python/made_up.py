"""Made-up runs in the format of docs/result-format.md. No figure here was measured.

`write_run(folder, [blocking(), transfer()], driver="595.1")` writes one. A family's `rows` are
plain dicts, which a test may edit first.
"""

import csv
import itertools
import json
import random
from dataclasses import dataclass, field

MEMORY = ("pageable", "pinned", "registered", "managed", "device")
STREAMS = ("legacy", "per-thread", "blocking", "nonblocking")
WAITS = ("waits_own", "waits_legacy", "waits_blocking", "waits_nonblocking")


@dataclass
class MadeUpFamily:
    name: str
    columns: list
    rows: list = field(default_factory=list)
    plots: list = field(default_factory=list)
    host_read_gbps: list = field(default_factory=lambda: [10.0] * 10)
    host_controls: dict = field(default_factory=dict)
    turns: list = field(default_factory=list)  # Dicts of case, process, turn and each timing.
    descriptive: list = field(default_factory=list)

    def add(self, axes, process=0, status="ok", reason="", **results):
        name = "/".join([self.name, *(f"{k}:{v}" for k, v in axes.items() if v != "")])
        fixed = {"case": name, "process": process, "status": status, "reason": reason}
        self.rows.append(fixed | axes | results)


def column(name, kind="axis", unit="", better=None, **more):
    judged = kind in ("verdict", "count", "timing")
    described = {"name": name, "description": f"About {name}", "kind": kind, "unit": unit}
    return described | {"better": better, "judged": judged} | more


def axis_columns(*names):
    return [column(name, unit="bytes" if name == "bytes" else "") for name in names]


def plot(name, x, y, panel="", where=None, log_y=False):
    shape = {"x": x, "y": y, "panel": panel, "where": where or {}, "log_y": log_y}
    return {"name": name, "title": f"Title of {name}"} | shape


def sweep(**values):
    return [dict(zip(values, one, strict=True)) for one in itertools.product(*values.values())]


def waits(what, stream):
    """The waits_* verdicts of a call that waits for "nothing", its "stream" or the "device"."""
    own = (True, stream != "nonblocking", stream == "legacy", False)
    pattern = {"nothing": (False,) * 4, "stream": own, "device": (True,) * 4}[what]
    return dict(zip(WAITS, pattern, strict=True))


def blocking(memory=MEMORY):
    family = MadeUpFamily(
        "blocking",
        [
            *axis_columns("call", "detail", "src", "dst", "bytes", "stream"),
            *(column(name, "verdict", better="lower") for name in WAITS),
            column("done_on_return", "verdict"),
            column("documented", "note"),
        ],
    )
    copies = {"src": memory, "dst": memory, "bytes": (1 << 10, 256 << 10, 16 << 20)}
    for axes in [
        *sweep(call=["cudaMemcpy"], **copies, stream=STREAMS[:2]),
        *sweep(call=["cudaMemcpyAsync"], **copies, stream=STREAMS),
    ]:
        pair = (axes["src"], axes["dst"])
        if pair == ("device", "device"):
            what, documented = "nothing", "async"
        elif axes["call"] == "cudaMemcpy" or not {"device", "managed"} & set(pair):
            what, documented = "stream", "waits"
        elif "pageable" in pair:
            small_upload = axes["src"] == "pageable" and axes["bytes"] < 1 << 20
            what, documented = "nothing" if small_upload else "stream", "may-wait"
        else:
            what, documented = "nothing", "async"
        verdicts = waits(what, axes["stream"])
        family.add(axes, **verdicts, done_on_return=what != "nothing", documented=documented)
    for axes in sweep(call=["cudaFree"], dst=["device"], bytes=[1 << 20], stream=STREAMS[:2]):
        family.add(axes, **waits("device", axes["stream"]), documented="may-wait")
    for axes in sweep(call=["cudaLaunchKernel"], stream=STREAMS):
        family.add(axes, **waits("nothing", ""), done_on_return=False, documented="async")
    return family


def threshold(largest=2 << 20):
    family = MadeUpFamily(
        "threshold",
        [
            *axis_columns("call", "src", "dst", "stream"),
            column("largest_async_bytes", "count", "bytes", "higher", bounded_by="limit_found"),
            column("limit_found", "verdict", better="lower"),
        ],
    )
    for axes in sweep(call=["cudaMemcpyAsync"], src=MEMORY[:2], dst=["device"], stream=STREAMS):
        found = axes["src"] == "pageable"
        family.add(axes, largest_async_bytes=largest if found else 256 << 20, limit_found=found)
    return family


def queue(capacity=1000):
    bounds = {"bounded_by": "limit_found", "max_column": "capacity_max"}
    family = MadeUpFamily(
        "queue",
        [
            *axis_columns("call", "bytes", "stream", "queue_scale"),
            column("capacity", "count", "calls", "higher", **bounds),
            column("capacity_max", "count", "calls", "higher", judged=False),
            column("limit_found", "verdict", better="lower"),
        ],
    )
    rest = {"stream": STREAMS, "queue_scale": ["1x"]}
    for axes in sweep(call=["cudaLaunchKernel"], bytes=[0, 4096], **rest):
        fits = capacity // 2 if axes["bytes"] else capacity
        family.add(axes, capacity=fits, capacity_max=fits, limit_found=True)
    for axes in sweep(call=["cudaLaunchHostFunc"], **rest):
        family.add(axes, capacity=20000, capacity_max=20000, limit_found=False)
    return family


def transfer(seed=0, processes=10, noise=0.02, slowdown=1.0, sizes=(4, 4096, 1 << 20, 256 << 20)):
    """Each process's timings are off by a log-normal factor of deviation `noise`."""
    family = MadeUpFamily(
        "transfer",
        [
            *axis_columns("call", "src", "dst", "bytes", "stream"),
            column("call_us_p50", "timing", "us", "lower"),
            column("total_us_p50", "timing", "us", "lower"),
            column("bandwidth_gbps", "timing", "GB/s", "higher", judged=False),
        ],
        plots=[
            plot("bandwidth", "bytes", ["bandwidth_gbps"], where={"dst": ["device"]}),
            plot("time", "bytes", ["call_us_p50", "total_us_p50"], panel="dst", log_y=True),
        ],
    )
    luck = random.Random(seed)
    for host, size, process in itertools.product(MEMORY[:2], sizes, range(processes)):
        for src, dst in ((host, "device"), ("device", host)):
            factor = slowdown * luck.lognormvariate(0, noise)
            total = (8 + size / (50e3 if host == "pinned" else 8e3)) * factor
            axes = {"call": "cudaMemcpyAsync", "src": src, "dst": dst, "bytes": size}
            family.add(
                axes | {"stream": "nonblocking"},
                process,
                call_us_p50=3 * factor if host == "pinned" else 0.9 * total,
                total_us_p50=total,
                bandwidth_gbps=size / total / 1e3,
            )
    return family


def cost(seed=0, noise=0.01, slowdown=1.0, processes=5):
    """Forty functions of about 1 us and 3,000 instructions each. The last five are for set-up."""
    family = MadeUpFamily(
        "cost",
        [
            *axis_columns("call"),
            column("call_us_p50", "timing", "us", "lower"),
            column("instructions", "count", "instructions", "lower", judged=False),
            column("system_calls", "count", "calls", "lower", judged=False),
            column("used_in", "note"),
        ],
    )
    luck = random.Random(seed)
    for number, process in itertools.product(range(40), range(processes)):
        counts = {"instructions": 3000, "system_calls": 0} if process < 2 else {}
        time = slowdown * luck.lognormvariate(0, noise)
        used_in = "set-up" if number >= 35 else "steady-state"
        family.add({"call": f"cuF{number}"}, process, call_us_p50=time, used_in=used_in, **counts)
    return family


def calling(*numbers):
    """Chooses the rows of those functions of `cost`."""
    return lambda row: row["call"] in [f"cuF{number}" for number in numbers]


def disturbed(family, affected, cause="power-cap"):
    family.columns.append(column("disturbed", "note"))
    for row in filter(affected, family.rows):
        row["disturbed"] = cause
    return family


def write_run(
    folder,
    families=None,
    gpu="Made-up GPU",
    driver="580.1.2",
    uuid="GPU-0",
    driver_facts=None,
    **overrides,
):
    """Writes the families, by default one of each above. `overrides` replace manifest keys."""
    if families is None:
        families = [blocking(), threshold(), queue(), transfer()]
    folder.mkdir(parents=True)
    state = {"sm_mhz": 1000, "memory_mhz": 2000, "temperature_c": 40}
    state |= {"throttling": [], "other_processes": 0}
    manifest = {
        "format": 1,
        "stallmap_version": "0.0.0",
        "finished": True,
        "quick": False,
        "started": "2026-01-31T12:00:00Z",
        "ended": "2026-01-31T12:04:00Z",
        "host": "made-up-host",
        "variant": None,
        "gpu": {"name": gpu, "uuid": uuid, "index": 0, "compute_capability": "9.0"},
        "driver": {"user_mode": driver, "kernel_mode": driver, "cuda": "13.0"},
        "runtime": "13.0",
        "pcie": {"generation": 5, "width": 16, "max_generation": 5, "max_width": 16},
        "state_before": state,
        "state_after": state,
        "cpu": {"model": "Made-up CPU", "count": 16, "governor": None},
        "numa": {"gpu_node": 0, "worker_cpus": "0-15", "worker_memory_node": 0},
        "os": {"name": "Linux", "kernel": "6.1", "machine": "x86_64"},
        "settings": {},
        "requests": [],
        "families": {family.name: _write_family(folder, family) for family in families},
    }
    manifest["driver"] |= driver_facts or {}
    (folder / "manifest.json").write_text(json.dumps(manifest | overrides, indent=1))
    return folder


def edited(family, rows=slice(-1, None), **cells):
    for row in family.rows[rows]:
        row.update(cells)
    return family


def slowed(family, factor, affected=lambda row: True, columns=("call_us_p50", "total_us_p50")):
    """Changes the main rows alone, as a user who tries the comparison out does."""
    for row in filter(affected, family.rows):
        row.update({name: row[name] * factor for name in columns if name in row})
    return family


def _write_family(folder, family):
    axes = [entry["name"] for entry in family.columns if entry["kind"] == "axis"]
    results = [entry["name"] for entry in family.columns if entry["kind"] != "axis"]
    header = ["case", *axes, "process", "status", "reason", *results]
    with open(folder / f"{family.name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in family.rows:
            hidden = () if row["status"] == "ok" else results
            writer.writerow("" if name in hidden else _spell(row.get(name)) for name in header)
    if family.turns:
        _write_turns(folder / "turns" / f"{family.name}.csv", family.turns)
    return {
        "question": f"What about {family.name}?",
        "planned_rows": len(family.rows),
        "rows": len(family.rows),
        "seconds": 1.0,
        "worker_peak_bytes": 1 << 28,
        "host_read_gbps": family.host_read_gbps,
        "host_controls": family.host_controls,
        "columns": family.columns,
        "plots": family.plots,
        "descriptive": family.descriptive,
    }


def _write_turns(path, turns):
    """Each cell starts with the row's figure as it was measured: here, the best turn."""
    names = list(turns[0])[3:]
    by_row = {}
    for turn in turns:
        by_row.setdefault((turn["case"], turn["process"]), []).append(turn)
    path.parent.mkdir(exist_ok=True)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", "process", *names])
        for key, own in by_row.items():
            lists = ([turn[name] for turn in own] for name in names)
            writer.writerow([*key, *(" ".join(map(_spell, [min(one), *one])) for one in lists)])


def _spell(value):
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6f}" if isinstance(value, float) else value
