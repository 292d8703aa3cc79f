#pragma once

#include <vector>

#include "harness/schedule.hpp"

namespace stallmap {

/// One batch of a run, in its place among those of all families.
struct Step {
  /// Its family's place in the plan.
  std::size_t family;
  Batch batch;
  /// Whether the driver must be let go for it.
  bool cold_driver = false;
  /// Whether its worker can go on to the next step.
  bool hands_worker_on = false;
};

/// Orders `batches`, which has an entry for each family of `plan`. Each round has one process of
/// every timed case, and the verdicts and counts are dealt out between the rounds. So a timing's
/// processes lie far apart, and a slow spell of the host falls on few of them.
std::vector<Step> in_rounds(const Plan& plan, const std::vector<std::vector<Batch>>& batches);

}  // namespace stallmap
