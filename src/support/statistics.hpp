#pragma once

#include <vector>

namespace stallmap {

/// Samples of one quantity. The statistics need at least one.
struct Series {
  std::vector<double> values;
  /// Where the samples were taken in turns with another process: the median of each turn.
  std::vector<double> turns;

  void add(double value) { values.push_back(value); }
  [[nodiscard]] double median() const;
  /// Nearest rank, so always a value that was seen. With under 100 samples it is the maximum.
  [[nodiscard]] double p99() const;
  [[nodiscard]] double max() const;
};

/// Of a mean that leaves out the `trimmed` lowest and highest, so that a hiccup decides nothing. At
/// least two values must remain.
double standard_error(std::vector<double> values, std::size_t trimmed);

}  // namespace stallmap
