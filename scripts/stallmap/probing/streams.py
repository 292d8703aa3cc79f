"""The handle of whatever a caller offers as a stream."""

import ctypes
import sys
from contextlib import suppress
from typing import Any

LEGACY = 1
_PER_THREAD = 2
_LOWEST_ADDRESS = 4096


def stream_handle(stream: object) -> int:
    """The CUstream of `stream`, or for None that of the framework in use."""
    if stream is None:
        return _current_stream()
    handle = _unwrap(stream)
    _require_current_device(stream)
    if not (0 <= handle <= _PER_THREAD or _LOWEST_ADDRESS <= handle < 2**64):
        raise ValueError(f"{handle} is not the handle of a CUDA stream")
    return handle or LEGACY


def _unwrap(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        offer = stream.__cuda_stream__
        # The protocol began as an attribute, and became a method.
        version, handle = offer() if callable(offer) else offer
        if version != 0:
            raise ValueError(f"version {version} of __cuda_stream__ is not supported")
        return int(handle)
    if hasattr(stream, "cuda_stream"):  # PyTorch
        return int(stream.cuda_stream)
    if hasattr(stream, "stream_id") and stream.device.type == "cuda":  # torch.accelerator's
        fields = ("stream_id", "device_index", "device_type")
        cuda = sys.modules["torch"].cuda
        return _unwrap(cuda.Stream(**{name: getattr(stream, name) for name in fields}))
    if hasattr(stream, "ptr") and hasattr(stream, "wait_event"):  # CuPy, whose memory has ptr too
        return int(stream.ptr)
    if isinstance(stream, ctypes.c_void_p):
        return stream.value or 0
    if isinstance(stream, int) and not isinstance(stream, bool):
        return stream
    raise TypeError(
        "stream must be a PyTorch or CuPy stream, an object with __cuda_stream__, or a handle, "
        f"not {type(stream).__name__}"
    )


def _require_current_device(stream: Any) -> None:
    """The default stream of every GPU has the same handle, so the library could not notice."""
    if hasattr(stream, "stream_id"):
        current = sys.modules["torch"].cuda.current_device()
        if stream.device_index != current:
            raise ValueError(
                f"the stream is on GPU {stream.device_index}, but GPU {current} is current; "
                f"probe inside `with torch.cuda.device({stream.device_index})`"
            )


def _require_one_device(cuda: Any) -> None:
    """PyTorch switches to a tensor's GPU and back unseen, and nothing is held there."""
    current = cuda.current_device()
    for device in range(cuda.device_count()):
        if device != current and cuda.memory_allocated(device):
            raise ValueError(
                f"PyTorch has tensors on GPU {device}, but only the current GPU {current} is held; "
                "make the GPU to judge current, and pass its stream as stream="
            )


def _current_stream() -> int:
    """Imports no framework, and does not start PyTorch's CUDA."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    current = set()
    if torch and torch.cuda.is_initialized():
        _require_one_device(torch.cuda)
        current.add(stream_handle(torch.cuda.current_stream()))
    if cupy:
        with suppress(RuntimeError):  # There is no GPU, which the probe goes on to report.
            current.add(stream_handle(cupy.cuda.get_current_stream()))
    if sys.modules.get("jax") and not current:
        raise ValueError("JAX has no current stream to hold; pass the stream as stream=")
    # The legacy stream is held in any case.
    current.discard(LEGACY)
    if len(current) > 1:
        raise ValueError("PyTorch and CuPy have different current streams; pass one as stream=")
    return current.pop() if current else LEGACY
