#include "support/size.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "support/text.hpp"

namespace stallmap {
namespace {

/// 0.`decimals` of `unit`, if that is whole. Working from the last digit keeps every step small.
std::optional<std::size_t> fraction_of(std::size_t unit, std::string_view decimals) {
  std::size_t fraction = 0;
  for (auto digit = decimals.rbegin(); digit != decimals.rend(); ++digit) {
    if (*digit == '.') return std::nullopt;
    fraction += unit * static_cast<std::size_t>(*digit - '0');
    if (fraction % 10 != 0) return std::nullopt;
    fraction /= 10;
  }
  return fraction;
}

}  // namespace

std::optional<std::size_t> parse_count(std::string_view text) {
  std::size_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || stop != text.end()) return std::nullopt;
  return value;
}

std::optional<std::size_t> parse_size(std::string_view text) {
  // A bare K, M or G is left out: people disagree on whether it means 1000 or 1024.
  static const std::map<std::string, std::size_t> units = {
      {"", 1},      {"b", 1},          {"kib", KiB},          {"mib", MiB},       {"gib", GiB},
      {"kb", 1000}, {"mb", 1'000'000}, {"gb", 1'000'000'000}, {"tib", 1024 * GiB}};
  const std::size_t length = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(lower_case(trim(text.substr(length))));
  if (unit == units.end()) return std::nullopt;

  const std::string_view number = text.substr(0, length);
  const std::size_t point = std::min(number.find('.'), length);
  // "32.000" may be meant as thirty-two thousand.
  if (point != length && unit->second == 1) return std::nullopt;
  const std::string_view decimals = number.substr(std::min(point + 1, length));
  const auto whole = point == 0 && !decimals.empty() ? 0 : parse_count(number.substr(0, point));
  const auto fraction = fraction_of(unit->second, decimals);
  std::size_t bytes = 0;
  if (!whole || !fraction || __builtin_mul_overflow(*whole, unit->second, &bytes) ||
      __builtin_add_overflow(bytes, *fraction, &bytes)) {
    return std::nullopt;
  }
  return bytes;
}

std::string format_size(std::size_t bytes) {
  for (const auto& [unit, name] : {std::pair{GiB, " GiB"}, {MiB, " MiB"}, {KiB, " KiB"}}) {
    if (bytes != 0 && bytes % unit == 0) return std::to_string(bytes / unit) + name;
  }
  return std::to_string(bytes) + " B";
}

std::vector<std::size_t> geometric(std::size_t first, std::size_t last, std::size_t factor) {
  std::vector<std::size_t> values;
  for (std::size_t value = first; value <= last; value *= factor) values.push_back(value);
  return values;
}

}  // namespace stallmap
