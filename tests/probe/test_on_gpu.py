"""The probe beside real frameworks. With usable_gpu.py beside it, it can test a wheel too."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import stallmap
from stallmap import Waits
from usable_gpu import has_usable_gpu

pytestmark = pytest.mark.skipif(not has_usable_gpu(), reason="no GPU")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def expect(waits, fn, stream=None, **options):
    result = stallmap.probe(fn, stream, **options)
    assert result.waits is waits, str(result)
    return result


@pytest.mark.parametrize("side_stream", [False, True])
def test_pytorch_on_its_current_stream(torch, side_stream):
    x = torch.ones(256, 256, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
        stallmap.assert_never_waits(lambda: (x @ x).relu())
        expect(Waits.STREAM, x.cpu)
        result = expect(Waits.STREAM, lambda: x.sum().item())
        assert "x.sum().item()" in str(result.user_frame)
        result = expect(Waits.DEVICE, torch.cuda.synchronize)
        assert result.library_frame.function == "synchronize"


def test_a_wait_in_a_side_stream_that_was_not_given(torch):
    x = torch.ones(256, device="cuda")
    side = torch.cuda.Stream()

    def read_on_the_side():
        with torch.cuda.stream(side):
            return x.sum().item()

    assert "x.sum().item()" in str(expect(Waits.SOME_STREAMS, read_on_the_side).user_frame)


def test_both_of_pytorchs_stream_types(torch):
    for stream in (torch.cuda.Stream(), torch.Stream(device="cuda")):
        expect(Waits.STREAM, stream.synchronize, stream)


def test_what_pytorchs_debug_mode_misses(torch):
    large = torch.ones(16 << 20)
    expect(Waits.STREAM, lambda: large.to("cuda", non_blocking=True))
    expect(Waits.DEVICE, torch.cuda.empty_cache, prepare=large.cuda)
    pinned = large.pin_memory()
    stallmap.assert_never_waits(lambda: pinned.to("cuda", non_blocking=True))


def test_a_training_step_with_its_backward_thread(torch):
    model = torch.nn.Linear(256, 256).cuda()
    x = torch.ones(8, 256, device="cuda")
    stallmap.assert_never_waits(lambda: model(x).sum().backward())

    def log(gradient):
        gradient.sum().item()

    model.weight.register_hook(log)
    expect(Waits.STREAM, lambda: model(x).sum().backward())


def test_a_full_queue(torch):
    x = torch.ones(8, device="cuda")
    expect(Waits.FULL_QUEUE, lambda: [x.add_(1) for _ in range(2000)])


def test_a_capture_gets_no_verdict_and_survives(torch):
    x = torch.zeros(1, device="cuda").add_(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.add_(1)
        assert "capture" in expect(Waits.CANNOT_TELL, int).message
    graph.replay()
    assert x.item() == 2


def test_cupy(cupy):
    x = cupy.ones(1024)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stallmap.assert_never_waits(lambda: x + x)
        expect(Waits.STREAM, x.get)
    expect(Waits.STREAM, stream.synchronize, stream)
    expect(Waits.STREAM, stream.synchronize, stream.ptr)
    expect(Waits.LEGACY_STREAM, x.get, stream)


def test_a_thread_that_is_held_with_the_gil():
    driver = ctypes.PyDLL("libcuda.so.1")
    result = expect(Waits.DEVICE, lambda: driver.cuCtxSynchronize())
    assert "cuCtxSynchronize" in str(result.user_frame)


def test_slow_python_does_not_wait():
    stallmap.assert_never_waits(lambda: time.sleep(0.05))


def test_synchronous_launches_get_no_verdict():
    folder = str(Path(stallmap.__file__).parents[1])
    env = os.environ | {"CUDA_LAUNCH_BLOCKING": "1", "PYTHONPATH": folder}
    program = "import stallmap; print(stallmap.probe(int))"
    output = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert "Cannot tell" in output and "launches are synchronous" in output
