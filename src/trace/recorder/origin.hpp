#pragma once

#include <span>
#include <string_view>

#include "trace/recorder/python_frames.hpp"
#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Records the calling thread's stack and NVTX range. Costs about as much as a kernel launch.
ContentId capture_origin(RecordFile& file, std::string_view kernel = {});

/// Records where the calling thread was earlier. Only the functions that it is still in can be
/// named, since the code of the others may be gone. Returns 0 if there are none.
ContentId recall_origin(RecordFile& file, std::span<const PythonFrame> earlier);

}  // namespace stallmap::trace
