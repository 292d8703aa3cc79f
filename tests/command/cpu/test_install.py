import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from tracing import needs_recorder, python

from usable_gpu import has_usable_gpu

ROOT = Path(__file__).parents[3]
NO_GPU = "Cannot tell whether the callable waits: there is no GPU"


@pytest.fixture
def prefix(build, folder, tmp_path):
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "prefix"], check=True)
    return (tmp_path / "prefix").rename(folder / "moved")


@pytest.fixture
def unsanitized():
    if len(python()) > 1:
        pytest.skip("the libraries need a sanitizer's runtime")


def test_an_installed_copy_works_after_a_move(prefix, stallmap):
    commands = prefix / "bin"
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


def test_another_project_links_the_installed_probe(prefix, stallmap, tmp_path, unsanitized):
    stallmap.program = "cmake"
    stallmap("-S", ROOT / "examples/probe/project", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    stallmap("--build", tmp_path)
    stallmap.program = tmp_path / "uses_stallmap"
    assert NO_GPU in stallmap(status=1, CUDA_VISIBLE_DEVICES="")


def test_the_installed_binding_finds_its_library(prefix, stallmap, unsanitized):
    stallmap.program = sys.executable
    program = "import stallmap; print(stallmap.probe(int))"
    env = {"PYTHONPATH": str(prefix / "share/stallmap"), "CUDA_VISIBLE_DEVICES": ""}
    assert NO_GPU in stallmap("-c", program, **env)


def test_the_probe_brings_nothing_into_a_program_but_its_entry_points(build, unsanitized):
    library = build / "lib/libstallmap_probe.so"
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert exported.split()[2::3] == ["stallmap_probe", "stallmap_probe_python"]
    headers = subprocess.check_output(["objdump", "-p", library], text=True).splitlines()
    needed = [line.split()[1] for line in headers if "NEEDED" in line]
    system = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libgcc_s.", "ld-linux")
    assert needed and all(name.startswith(system) for name in needed), needed


@needs_recorder
@pytest.mark.parametrize(
    "place",
    [
        "lib/python3.12/site-packages/nvidia/cu13/lib",
        "lib/python3.11/dist-packages/nvidia/cuda_cupti/lib",
        "toolkit/extras/CUPTI/lib64",
    ],
)
def test_the_installed_recorder_finds_cupti_beside_it(prefix, stallmap, place):
    if has_usable_gpu():
        pytest.skip("the toolkit's CUPTI would serve, and hide which others were found")
    cupti = prefix / place / "libcupti.so.13"
    cupti.parent.mkdir(parents=True)
    cupti.touch()
    start = (
        "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection()"
    )
    stallmap.program = prefix / "bin/stallmap"
    output = stallmap("trace", *python(), "-c", start, CUDA_HOME=str(prefix / "toolkit"))
    assert f"{cupti} cannot serve" in " ".join(output.split())


def test_without_a_toolkit_the_command_and_the_probe_say_what_is_missing(stallmap, tmp_path):
    # What pip's build backend does, with nvcc out of sight.
    stallmap.program = "cmake"
    site = tmp_path / "site"
    scripts = f"-DSKBUILD_SCRIPTS_DIR={tmp_path / 'bin'}"
    stallmap.env.pop("CUDACXX", None)
    stallmap("-S", ROOT, "-B", tmp_path / "build", "-DSKBUILD=2", scripts, "-Dnvcc=OFF")
    stallmap("--install", tmp_path / "build", "--prefix", site)
    stallmap.program = tmp_path / "bin/stallmap"
    output = stallmap("run", status=2)
    assert "without a CUDA toolkit" in output and ".ci/wheel" in output
    assert os.access(ROOT / ".ci/wheel", os.X_OK)

    shutil.copytree(ROOT / "scripts/stallmap", site / "stallmap")
    stallmap.program = sys.executable
    program = "import stallmap; stallmap.assert_never_waits(int)"
    assert "lacks libstallmap_probe.so" in stallmap("-c", program, status=1, PYTHONPATH=str(site))


def test_the_wheel_and_the_build_ask_for_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == (ROOT / "scripts" / "requirements.txt").read_text().split()
