#pragma once

#include <vector>

namespace stallmap {

/// Samples of one quantity. The statistics need at least one.
struct Series {
  std::vector<double> values;

  void add(double value) { values.push_back(value); }
  [[nodiscard]] double median() const;
  /// Nearest rank, so always a value that was seen. With under 100 samples it is the maximum.
  [[nodiscard]] double p99() const;
  [[nodiscard]] double max() const;
};

}  // namespace stallmap
