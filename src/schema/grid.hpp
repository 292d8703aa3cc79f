#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "schema/case.hpp"

namespace stallmap {

/// Fresh worker processes for each timed case. One that they leave uncertain gets more.
constexpr int kTimedProcesses = 3;

/// The product of some axes' values. A family's cases are the union of its grids. Each method
/// returns a changed copy, so that grids can share a stem.
struct Grid {
  struct Dimension {
    const AxisInfo* axis;
    Strings values;
    bool open;
    /// No longer defaults, but `--set` can still ask for them.
    Strings dropped;
  };

  std::map<std::string, Dimension> dimensions;
  std::vector<std::function<bool(const Case&)>> conditions;
  int processes = kTimedProcesses;
  bool timed = true;
  bool is_costly = false;

  /// These values and no others. `--set` can only choose among them.
  template <class T>
  [[nodiscard]] Grid only(const Axis<T>& axis, const std::vector<T>& values) const {
    return with(axis, values, false);
  }

  /// These values by default. `--set` may ask for any other that the axis allows.
  template <class T>
  [[nodiscard]] Grid over(const Axis<T>& axis, const std::vector<T>& values) const {
    return with(axis, values, true);
  }

  /// Leaves out combinations that make no sense, whatever `--set` asks.
  [[nodiscard]] Grid where(std::function<bool(const Case&)> applies) const {
    Grid changed = *this;
    changed.conditions.push_back(std::move(applies));
    return changed;
  }

  /// For timings whose workers are slow to start. Variants get no more processes than a plain run.
  [[nodiscard]] Grid costly(int process_count = kTimedProcesses) const {
    Grid changed = *this;
    changed.processes = process_count;
    changed.is_costly = true;
    return changed;
  }

  /// For verdicts and counts, which need few processes.
  [[nodiscard]] Grid untimed(int process_count = 1) const {
    Grid changed = costly(process_count);
    changed.timed = false;
    return changed;
  }

  [[nodiscard]] bool has(const AxisInfo& axis) const { return dimensions.contains(axis.name); }

  /// Whether the case meets the conditions, and has a listed value on each axis that both have.
  [[nodiscard]] bool admits(const Case& point) const {
    for (const auto& [axis, dimension] : dimensions) {
      const auto value = point.values.find(axis);
      if (value != point.values.end() && !contains(dimension.values, value->second)) return false;
    }
    return std::ranges::all_of(conditions, [&](const auto& applies) { return applies(point); });
  }

  [[nodiscard]] Grid without(const AxisInfo& axis) const {
    Grid changed = *this;
    changed.dimensions.erase(axis.name);
    return changed;
  }

  /// Drops the default values of `axis` that are not among `kept`, unless that would leave none.
  template <class T>
  [[nodiscard]] Grid preferring(const Axis<T>& axis, const std::vector<T>& kept) const {
    if (!has(axis)) return *this;
    Grid changed = *this;
    Dimension& dimension = changed.dimensions[axis.name];
    for (const auto& value : std::exchange(dimension.values, {})) {
      (contains(kept, axis.decode(value)) ? dimension.values : dimension.dropped).push_back(value);
    }
    return dimension.values.empty() ? *this : changed;
  }

 private:
  template <class T>
  [[nodiscard]] Grid with(const Axis<T>& axis, const std::vector<T>& values, bool open) const {
    Grid changed = *this;
    auto& dimension = changed.dimensions[axis.name] = {&axis, {}, open};
    for (const T& value : values) dimension.values.push_back(axis.encode(value));
    return changed;
  }
};

}  // namespace stallmap
