"""Prints a Markdown table of what common PyTorch and CuPy operations wait for.

Beside each verdict stands what `torch.cuda.set_sync_debug_mode` says. All run in the default
stream. The exit status is 1 if a row has no verdict.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch

import stallmap


@dataclass
class Operation:
    name: str
    run: Callable[[], object]
    prepare: Callable[[], object] | None = None


def pytorch_operations() -> list[Operation]:
    x = torch.rand(256, 256, device="cuda")
    definite = x @ x.T + 256 * torch.eye(256, device="cuda")
    mask, one = x > 0.5, x.sum()
    index = torch.arange(16, device="cuda")
    small, large = torch.ones(256, 256), torch.ones(4096, 4096)
    pinned, pinned_out = large.pin_memory(), small.pin_memory()
    model = torch.nn.Linear(256, 256).cuda()
    optimizer = torch.optim.Adam(model.parameters())

    def backward() -> None:
        model(x).sum().backward()

    return [
        Operation("`x @ x`", lambda: x @ x),
        Operation("`x.softmax(0)`", lambda: x.softmax(0)),
        Operation("`x.sort()`", x.sort),
        Operation("`x.topk(8)`", lambda: x.topk(8)),
        Operation("`x.item()`", one.item),
        Operation("`if x:`", lambda: bool(one)),
        Operation("`x.tolist()`", index.tolist),
        Operation("`print(x)`", lambda: str(index)),
        Operation("`x.cpu()`", x.cpu),
        Operation('`x.to("cpu", non_blocking=True)`', lambda: x.to("cpu", non_blocking=True)),
        Operation(
            "`pinned.copy_(x, non_blocking=True)`", lambda: pinned_out.copy_(x, non_blocking=True)
        ),
        Operation(
            "`pageable.copy_(x, non_blocking=True)`", lambda: small.copy_(x, non_blocking=True)
        ),
        Operation(
            "`pinned[:, ::2].copy_(x, non_blocking=True)`",
            lambda: pinned_out[:, ::2].copy_(x[:, :128], non_blocking=True),
        ),
        Operation("`pageable.cuda()`", small.cuda),
        Operation("`pinned.cuda()`", pinned_out.cuda),
        Operation(
            "`pageable.cuda(non_blocking=True)`, 256 KiB", lambda: small.cuda(non_blocking=True)
        ),
        Operation(
            "`pageable.cuda(non_blocking=True)`, 64 MiB", lambda: large.cuda(non_blocking=True)
        ),
        Operation(
            "`pinned.cuda(non_blocking=True)`, 64 MiB", lambda: pinned.cuda(non_blocking=True)
        ),
        Operation(
            "`pinned[:, ::2].cuda(non_blocking=True)`, 32 MiB",
            lambda: pinned[:, ::2].cuda(non_blocking=True),
        ),
        Operation('`torch.tensor([1], device="cuda")`', lambda: torch.tensor([1], device="cuda")),
        Operation(
            '`torch.full((1,), 1, device="cuda")`', lambda: torch.full((1,), 1, device="cuda")
        ),
        Operation("`x[index]`", lambda: x[index]),
        Operation("`x[[0, 1]]`", lambda: x[[0, 1]]),
        Operation("`x[mask]`", lambda: x[mask]),
        Operation("`x.masked_fill(mask, 0)`", lambda: x.masked_fill(mask, 0)),
        Operation("`torch.where(mask, x, 0)`", lambda: torch.where(mask, x, 0)),
        Operation("`x.nonzero()`", x.nonzero),
        Operation("`x.unique()`", index.unique),
        Operation("`x.bincount()`", index.bincount),
        Operation("`x.repeat_interleave(x)`", lambda: index.repeat_interleave(index)),
        Operation("`torch.equal(x, x)`", lambda: torch.equal(x, definite)),
        Operation("`torch.multinomial(x, 1)`", lambda: torch.multinomial(x, 1)),
        Operation("`torch.linalg.cholesky(x)`", lambda: torch.linalg.cholesky(definite)),
        Operation("`torch.linalg.cholesky_ex(x)`", lambda: torch.linalg.cholesky_ex(definite)),
        Operation("`loss.backward()`", backward),
        Operation(
            "`clip_grad_norm_`",
            lambda: torch.nn.utils.clip_grad_norm_(model.parameters(), 1),
            backward,
        ),
        Operation("`Adam.step()`", optimizer.step, backward),
        Operation("`stream.synchronize()`", torch.cuda.current_stream().synchronize),
        Operation(
            "`event.synchronize()`",
            lambda: torch.cuda.current_stream().record_event().synchronize(),
        ),
        Operation("`torch.cuda.synchronize()`", torch.cuda.synchronize),
        Operation("`torch.cuda.empty_cache()`", torch.cuda.empty_cache, large.cuda),
    ]


def cupy_operations() -> list[Operation]:
    import cupy
    import numpy

    x = cupy.arange(65536, dtype=cupy.float32)
    mask, one = x > 100, x.sum()
    small, large = numpy.ones(65536, numpy.float32), numpy.ones(16 << 20, numpy.float32)
    return [
        Operation("CuPy `x + x`", lambda: x + x),
        Operation("CuPy `x.sum()`", x.sum),
        Operation("CuPy `float(x)`", lambda: float(one)),
        Operation("CuPy `x.get()`", x.get),
        Operation("CuPy `x[mask]`", lambda: x[mask]),
        Operation("CuPy `sort(x)`", lambda: cupy.sort(x)),
        Operation("CuPy `asarray(host)`, 256 KiB", lambda: cupy.asarray(small)),
        Operation("CuPy `asarray(host)`, 64 MiB", lambda: cupy.asarray(large)),
        Operation(
            "CuPy `free_all_blocks()`",
            cupy.get_default_memory_pool().free_all_blocks,
            lambda: cupy.empty(256 << 20, cupy.uint8),
        ),
    ]


def debug_mode_objects(operation: Operation) -> bool:
    if operation.prepare:
        operation.prepare()
    torch.cuda.set_sync_debug_mode("error")
    try:
        operation.run()
    except RuntimeError as error:
        if "synchronizing" not in str(error):
            raise
        return True
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return False


def main() -> int:
    if not (idle := stallmap.probe(lambda: None)).never_waits:
        print(idle, file=sys.stderr)
        return 1
    operations = pytorch_operations()
    waiting = missed = untold = 0
    try:
        operations += cupy_operations() if find_spec("cupy") else []
    except Exception as error:
        print(f"CuPy could not be set up: {error!r}", file=sys.stderr)
        untold += 1
    print("| Operation | Waits for | PyTorch's debug mode |\n|---|---|---|")
    for operation in operations:
        try:
            result = stallmap.probe(operation.run, prepare=operation.prepare)
            if result.waits is stallmap.Waits.CANNOT_TELL:
                raise RuntimeError(result.message)
            flagged = debug_mode_objects(operation)
        except Exception as error:
            print(f"| {operation.name} | {error!r} | |")
            untold += 1
            continue
        waits = not result.never_waits
        waiting += waits
        missed += waits and not flagged
        said = "flags it" if flagged else "**misses it**" if waits else "silent"
        print(f"| {operation.name} | {result.words} | {said} |", flush=True)
    print(
        f"\nOf these {len(operations)} operations, {waiting} wait, and the debug mode misses "
        f"{missed} of them. PyTorch {torch.__version__}, {torch.cuda.get_device_name()}."
    )
    return 1 if untold else 0


if __name__ == "__main__":
    sys.exit(main())
