#pragma once

#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Has CUPTI's activity records written to `file`, which must last as long as the process.
/// At first these only describe contexts and streams, which costs a program nothing.
void enable_activities(RecordFile& file);

/// Adds the records of GPU work.
void enable_work_records(bool light);

/// For good. Flush afterwards.
void disable_activities();

/// CUPTI refuses these counters until there is a context.
void enable_managed_counters(RecordFile& file);

}  // namespace stallmap::trace
