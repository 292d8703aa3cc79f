#pragma once

#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Has CUPTI's activity records written to `file`, which must last as long as the process.
void enable_activities(RecordFile& file, bool light);

/// CUPTI refuses these counters until there is a context.
void enable_managed_counters(RecordFile& file);

}  // namespace stallmap::trace
