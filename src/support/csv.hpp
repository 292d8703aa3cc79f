#pragma once

#include <string>
#include <string_view>

#include "support/text.hpp"

namespace stallmap {

/// One RFC 4180 record, with its line end.
std::string csv_line(const Strings& fields);

/// The fields of one record, given without its line end.
Strings parse_csv_line(std::string_view line);

}  // namespace stallmap
