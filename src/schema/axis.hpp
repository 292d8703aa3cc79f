#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "support/text.hpp"

namespace stallmap {

/// One dimension of a sweep. With a unit it is numeric; otherwise its values are words.
struct AxisInfo {
  std::string name;
  std::string description;
  /// For an enumeration, its names in order. Empty for free words, which the grids list.
  Strings choices;
  std::string unit;
  std::size_t minimum = 0;
  std::size_t maximum = 0;

  [[nodiscard]] bool numeric() const { return !unit.empty(); }

  /// The value as it stands in a case's name. Throws UsageError naming what is valid.
  [[nodiscard]] std::string canonical(const std::string& typed) const;

  /// The value as people read it: "16 MiB".
  [[nodiscard]] std::string display(const std::string& value) const;
};

/// `T` is an enumeration, `std::size_t` or `std::string`.
template <class T>
struct Axis : AxisInfo {
  [[nodiscard]] std::string encode(const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      return choices.at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else {
      return value;
    }
  }

  [[nodiscard]] T decode(const std::string& text) const {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(std::find(choices.begin(), choices.end(), text) - choices.begin());
    } else if constexpr (std::is_integral_v<T>) {
      return std::stoull(text);
    } else {
      return text;
    }
  }
};

template <class T = std::string>
Axis<T> choice_axis(const char* name, const char* description, const Strings& choices = {}) {
  return {{.name = name, .description = description, .choices = choices}};
}

Axis<std::size_t> number_axis(const char* name, const char* description, const char* unit,
                              std::size_t minimum, std::size_t maximum);

}  // namespace stallmap
