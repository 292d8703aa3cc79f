#pragma once

#include <cuda_runtime_api.h>

// A runtime function that queues work but takes no stream has a second form, which programs built
// with per-thread default streams call. These macros reach both forms from one file.

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STALLMAP_DECLARE_PER_THREAD(name) extern "C" decltype(name) name##_ptds

/// `stream` is cudaStreamLegacy or cudaStreamPerThread.
#define CUDA_ON(stream, name) ((stream) == cudaStreamPerThread ? name##_ptds : name)
// NOLINTEND(bugprone-macro-parentheses)
