#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/row.hpp"

namespace stallmap {

/// How well the ratios between variants are known, which says where more processes would help. It
/// looks at their spread alone, so choosing by it favours no outcome.
class PairedSpread {
 public:
  /// Small enough for a slowdown of 10% to stand clear of a tolerance of 5%.
  static constexpr double kWantedError = 0.015;

  explicit PairedSpread(const Schema& schema) : timings_(schema.judged_timings()) {}

  /// One process's visits to a case under a variant.
  void add(std::size_t variant, const std::vector<Row>& visits);
  /// Whether some timing's log ratio to the first variant has a standard error above kWantedError.
  [[nodiscard]] bool undecided(const std::string& name) const;

 private:
  using ByVariant = std::map<std::size_t, std::vector<Row>>;

  std::vector<const Column*> timings_;
  std::map<std::string, std::map<int, ByVariant>> by_case_and_process_;
};

}  // namespace stallmap
