#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/axis.hpp"

namespace stallmap {

/// Column name to CSV text. What does not apply is absent.
using Cells = std::map<std::string, std::string>;

/// One point of a sweep: a value for each axis that applies.
struct Case {
  Cells values;

  [[nodiscard]] bool has(const AxisInfo& axis) const { return values.contains(axis.name); }

  /// The case must have the axis.
  template <class T>
  T operator[](const Axis<T>& axis) const {
    return axis.decode(values.at(axis.name));
  }

  template <class T>
  [[nodiscard]] std::optional<T> find(const Axis<T>& axis) const {
    return has(axis) ? std::optional((*this)[axis]) : std::nullopt;
  }

  template <class T>
  [[nodiscard]] Case with(const Axis<T>& axis, const std::type_identity_t<T>& value) const {
    Case changed = *this;
    changed.values[axis.name] = axis.encode(value);
    return changed;
  }

  /// "family/axis:value/axis:value", in the order of `axes`.
  [[nodiscard]] std::string name(const std::string& family,
                                 const std::vector<const AxisInfo*>& axes) const;

  static Case from_name(const std::string& name);
};

}  // namespace stallmap
