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
  bool ends_family = false;
};

/// Orders `batches`, which has an entry for each family of `plan`. Verdicts and counts come first.
/// Then each round has one process of every timed case, so that a slow spell of the host falls on
/// a few processes of all families and not on all of one.
std::vector<Step> in_rounds(const Plan& plan, const std::vector<std::vector<Batch>>& batches);

}  // namespace stallmap
