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


def _current_stream() -> int:
    """Imports no framework, and does not start PyTorch's CUDA."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if sys.modules.get("jax") and not (torch or cupy):
        raise ValueError("JAX has no current stream to hold; pass the stream as stream=")
    current = set()
    if torch and torch.cuda.is_initialized():
        current.add(stream_handle(torch.cuda.current_stream()))
    if cupy:
        with suppress(RuntimeError):  # There is no GPU, which the probe goes on to report.
            current.add(stream_handle(cupy.cuda.get_current_stream()))
    # The legacy stream is held in any case.
    current.discard(LEGACY)
    if len(current) > 1:
        raise ValueError("PyTorch and CuPy have different current streams; pass one as stream=")
    return current.pop() if current else LEGACY
