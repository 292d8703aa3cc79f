#pragma once

#include <limits>
#include <stdexcept>

#include "support/json.hpp"

namespace stallmap::trace {

/// Throws std::range_error for what does not fit, which Json::get would cast regardless.
template <class Unsigned>
Unsigned whole_number(const Json& value) {
  if (!value.is_number_unsigned() ||
      value.get<std::uint64_t>() > std::numeric_limits<Unsigned>::max()) {
    throw std::range_error(dump(value) + " is not a whole number in range");
  }
  return value.get<Unsigned>();
}

}  // namespace stallmap::trace
