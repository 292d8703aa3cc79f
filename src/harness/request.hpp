#pragma once

#include <string>
#include <vector>

#include "harness/family.hpp"
#include "harness/target.hpp"
#include "schema/sweep.hpp"
#include "support/json.hpp"

namespace stallmap {

/// What a command line asks to have measured. The manifest keeps it for `--resume`.
struct Request {
  Strings families;
  Strings set;
  std::string filter;

  [[nodiscard]] bool everything() const {
    return families.empty() && set.empty() && filter.empty();
  }
  [[nodiscard]] Json to_json() const;
  static Request from_json(const Json& stored);
};

struct FamilyPlan {
  const Family* family;
  std::vector<PlannedCase> cases;

  /// What one worker needs for them all.
  [[nodiscard]] Footprint footprint() const {
    Footprint most;
    for (const auto& planned : cases) widen(most, family->footprint(planned.point));
    return most;
  }

  /// Whether so many of its workers can be alive at once.
  [[nodiscard]] bool fits_side_by_side(std::size_t workers, const Target& target) const;
};

/// The families that have cases, in the suite's order.
using Plan = std::vector<FamilyPlan>;

/// Every case that any of `requests` asks for. `quick` gives each one process, and thins those
/// that were not picked by value or name.
Plan make_plan(const Families& families, const std::vector<Request>& requests, bool quick);

/// The same cases for a run of variants, whose comparison confirms far smaller shifts than that of
/// plain runs, and needs more processes to do so.
Plan for_variants(Plan plan);

}  // namespace stallmap
