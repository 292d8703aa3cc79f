import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_an_installed_copy_works_after_a_move(build, stallmap, tmp_path):
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "prefix"], check=True)
    commands = (tmp_path / "prefix").rename(stallmap.folder / "moved") / "bin"
    stallmap.program = commands / "stallmap"
    assert "blocking" in stallmap("list")
    assert "never started CUDA" in stallmap("trace", "--", "true")

    stallmap.program = sys.executable
    for script in ("stallmap-report", "stallmap-compare"):
        assert f"usage: {script}" in stallmap(commands / script, "--help")

    def modules(folder):
        return {path.relative_to(folder) for path in folder.glob("**/*.py")}

    left_out = modules(ROOT / "scripts") - modules(commands.parent / "share/stallmap")
    assert {path.parts[0] for path in left_out} == {"calls_page.py", "peers.py", "peer_comparison"}


def test_the_wheel_and_the_build_ask_for_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == (ROOT / "scripts" / "requirements.txt").read_text().split()
