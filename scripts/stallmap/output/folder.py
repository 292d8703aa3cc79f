"""Filling an --out folder without harming what the user keeps there."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stallmap.runs import InputError


@contextmanager
def output_folder(out: Path, tool: str) -> Iterator[Path]:
    """Yields an empty folder to write into, whose files move to `out` if all goes well.

    A list of checksums in `out` says which files `tool` wrote last time. Only those, unedited, are
    replaced or removed; any other file in the way is an InputError, and then nothing changes.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file; --out needs a folder")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".stallmap-", dir=out) as name:
        yield Path(name)
        _publish(Path(name), out, out / f".stallmap-{tool}.sha256")


def _publish(stage: Path, out: Path, ledger: Path) -> None:
    new = {path.relative_to(stage): _checksum(path) for path in stage.rglob("*") if path.is_file()}
    ours = _unedited_files(out, ledger)
    for name, checksum in sorted(new.items()):
        target = out / name
        taken = name not in ours and (target.is_symlink() or target.exists())
        if taken and _checksum(target) != checksum:
            raise InputError(
                f"{target}: exists, and was edited or not written by this command; "
                "move it or choose another --out"
            )
    for name in new:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    for name in ours - new.keys():
        (out / name).unlink()
    (stage / ledger.name).write_text("".join(f"{new[name]}  {name}\n" for name in sorted(new)))
    for name in (*new, Path(ledger.name)):
        (stage / name).replace(out / name)


def _unedited_files(out: Path, ledger: Path) -> set[Path]:
    lines = ledger.read_text(errors="replace").splitlines() if ledger.is_file() else []
    return {
        Path(name)
        for checksum, _, name in (line.partition("  ") for line in lines)
        if (out / name).resolve().is_relative_to(out.resolve())
        and _checksum(out / name) == checksum
    }


def _checksum(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    return hashlib.sha256(path.read_bytes()).hexdigest()
