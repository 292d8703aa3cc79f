#pragma once

#include <string>
#include <vector>

#include "harness/request.hpp"
#include "harness/target.hpp"
#include "results/run_store.hpp"

namespace stallmap {

/// A plan, parted by whether the machine has the memory for each case.
struct FittedPlan {
  struct Misfit {
    const Schema* schema;
    PlannedCase planned;
    std::string reason;
  };

  Plan fitting;
  std::vector<Misfit> too_large;
};

/// Keeps the smallest cases of each family that one worker has room for. Throws UsageError if that
/// leaves out a case of the user's own making, if no worker fits, and for a missing NUMA node.
FittedPlan fit_plan(const Plan& plan, const Target& target, std::size_t host_free);

/// Gives the cases that are too large their `unsupported` rows, unless the run already has all
/// their rows. Throws UsageError for one that the run has begun to measure.
void record_misfits(const FittedPlan& plan, RunStore& store);

}  // namespace stallmap
