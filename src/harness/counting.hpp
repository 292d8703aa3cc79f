#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/schedule.hpp"
#include "harness/supervisor.hpp"
#include "harness/target.hpp"

namespace stallmap {

/// Where `Family::count_work` gave no cells, because it failed or its worker died.
inline const Note kNotCounted{"not_counted", "Why the call has no counts"};

/// So many of a case's processes have counts in their rows.
constexpr int kCountedProcesses = 2;

/// The cells of `Family::count_work`, by case and process.
using WorkCounts = std::map<std::pair<std::string, int>, Cells>;

/// Counts for those of `batches` whose rows have counts, in as many workers at once as the host and
/// the GPU have room for. No other worker may be alive.
WorkCounts count_in_workers(const FamilyPlan& plan, const std::vector<Batch>& batches,
                            const Target& target, Micros case_limit,
                            DisturbanceMonitor& disturbances);

}  // namespace stallmap
