#pragma once

#include <functional>
#include <stdexcept>
#include <vector>

#include "harness/measurement.hpp"
#include "harness/process.hpp"
#include "host/footprint.hpp"
#include "results/row.hpp"
#include "results/summary.hpp"

namespace stallmap {

/// Measures one case, in a worker. An exception makes the row `unsupported`, `unstable` or
/// `failed`; a UsageError ends the run.
using Measure = std::function<void(const Case&, Measurement&)>;

struct Family {
  Schema schema;
  Measure measure;
  /// If set, counts the work of a timed case, for the rows of its first processes. It runs in
  /// several workers at once, none of which times anything.
  Measure count_work;
  /// The memory that a case allocates, checked before any is.
  std::function<Footprint(const Case&)> footprint = [](const Case&) { return Footprint{}; };
  /// Variables for the case's worker. Cases that agree on them can share one.
  std::function<Environment(const Case&)> environment = [](const Case&) { return Environment{}; };
  /// Where a case must come before another in its process: the lower rank first. Ties are shuffled.
  std::function<std::ptrdiff_t(const Case&)> order = [](const Case&) { return 0; };
  /// Timed cases cheap enough for a worker to measure several times over: see Visits.
  std::function<bool(const Case&)> revisited = [](const Case&) { return false; };
  /// Whether its timed cases may follow another family's in one worker, which saves starting a
  /// context. Not for the cost of single calls, which depends on what the driver did before.
  bool shares_workers = false;
  /// Whether its cases are first uses. None is then made twice in a process, and a timed worker
  /// finds the driver as a lone program does, in no other's use.
  bool cold_driver = false;
  /// Whether variants must alternate whole workers, where they would otherwise take turns on each
  /// case. `cold_driver` implies it.
  bool needs_gpu_alone = false;
  /// Whether variants may take many short turns within a case, which is far sharper. All timing
  /// must then happen in `Measurement::sample`, with the GPU and other threads idle between
  /// samples.
  bool pauses_between_samples = false;
  /// The body of a ChildProcess that a case starts with the family's name as its role.
  std::function<void(Channel&)> companion;
  /// What `stallmap run` prints at its end.
  std::function<std::string(const Schema&, const std::vector<Row>&)> summary = results_table;
  /// If set, the few lines that stand for the family at the end of a run of everything.
  std::function<std::string(const Schema&, const std::vector<Row>&)> headline;
};

using Families = std::vector<Family>;

/// Making every family takes longer than a short worker measures, so a process makes what it needs.
struct FamilyMaker {
  std::string name;
  std::function<Family()> make;
};

/// In running order.
using Suite = std::vector<FamilyMaker>;

inline Families make_families(const Suite& suite) {
  Families families;
  for (const auto& maker : suite) {
    const std::string& name = families.emplace_back(maker.make()).schema.name;
    if (name != maker.name) {
      throw std::logic_error("The family listed as " + maker.name + " calls itself " + name);
    }
  }
  return families;
}

/// Throws UsageError, listing the valid names.
const Family& find_family(const Families& families, const std::string& name);

}  // namespace stallmap
