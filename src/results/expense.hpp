#pragma once

#include <algorithm>

#include "support/stage.hpp"

namespace stallmap {

/// What measuring a batch of cases cost.
struct Expense {
  double seconds = 0;
  /// Parts of `seconds`.
  StageSeconds stages;
  std::size_t worker_peak_bytes = 0;

  void add(const Expense& more) {
    seconds += more.seconds;
    for (const auto& [stage, spent] : more.stages) stages[stage] += spent;
    worker_peak_bytes = std::max(worker_peak_bytes, more.worker_peak_bytes);
  }

  /// One run's part of the time that several spent side by side.
  [[nodiscard]] Expense shared_by(std::size_t runs) const {
    Expense part = *this;
    part.seconds /= static_cast<double>(runs);
    for (auto& [stage, spent] : part.stages) spent /= static_cast<double>(runs);
    return part;
  }
};

}  // namespace stallmap
