#include "support/size.hpp"

#include <cmath>
#include <string>

#include "fuzz.hpp"

void stallmap::fuzz(std::string_view input) {
  const auto bytes = parse_size(input);
  if (const auto count = parse_count(input)) require(bytes == count, "a count is a size in bytes");
  if (!bytes) return;
  require(parse_size(format_size(*bytes)) == bytes, "a size reads back as written");

  std::string text(input);
  require(parse_size("0" + text) == bytes, "a leading zero changes nothing");
  const std::size_t unit = text.find_first_not_of("0123456789.");
  if (unit == text.npos) return;
  const std::size_t one = parse_size("1" + text.substr(unit)).value();
  const long double estimate = std::strtold(text.substr(0, unit).c_str(), nullptr) * one;
  require(std::abs(estimate - *bytes) <= estimate * 1e-15, "a size is its number times its unit");
  if (text.find('.') == text.npos) return;
  require(parse_size(text.insert(unit, "0")) == bytes, "a trailing zero changes nothing");
}
