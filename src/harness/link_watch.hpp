#pragma once

#include <optional>
#include <utility>

#include "support/clock.hpp"
#include "support/json.hpp"

namespace stallmap {

/// An idle PCIe link slows down, often to generation 1. This finds what it reaches at work.
class LinkWatch {
 public:
  /// Starts from the manifest's `pcie`, as read before the run.
  explicit LinkWatch(Json before) : best_(std::move(before)) {}

  /// Readings cost driver calls beside the measurement, so they are few and far apart, and a link
  /// that is at its best gets none.
  [[nodiscard]] bool wants_reading() const;

  /// `pcie`, as read while a worker lives.
  void note(const Json& reading);

  /// Raises a manifest's `pcie` to the highest generation and width seen, and marks it `degraded`
  /// if even at work those stayed below the most that card and system allow.
  void update(Json& stored) const;

 private:
  Json best_;
  int readings_ = 0;
  std::optional<Stopwatch> since_reading_;
};

}  // namespace stallmap
