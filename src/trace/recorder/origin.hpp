#pragma once

#include <string_view>

#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Records the calling thread's stack and NVTX range. Costs about as much as a kernel launch.
ContentId capture_origin(RecordFile& file, std::string_view kernel = {});

}  // namespace stallmap::trace
