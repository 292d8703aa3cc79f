#pragma once

#include <map>
#include <string>

#include "results/row.hpp"

namespace stallmap {

/// How well the ratios between variants are known, which says where more processes would help. It
/// looks at their spread alone, so choosing by it favours no outcome.
class PairedSpread {
 public:
  /// Small enough for a slowdown to stand clear of a tolerance that is 3 to 5 points below it.
  static constexpr double kWantedError = 0.01;

  /// The turns behind one row of a variant.
  void add(std::size_t variant, const Row& row, const TurnValues& turns);
  /// Whether some timing's log ratio to the first variant has a standard error above kWantedError.
  [[nodiscard]] bool undecided(const std::string& name) const;

 private:
  using ByVariant = std::map<std::size_t, TurnValues>;

  std::map<std::string, std::map<int, ByVariant>> by_case_and_process_;
};

}  // namespace stallmap
