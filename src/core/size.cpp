#include "core/size.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "core/text.hpp"

namespace stallmap {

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

  std::string digits(text.substr(0, length));
  std::size_t divisor = 1;
  if (const auto point = digits.find('.'); point != std::string::npos) {
    // "32.000" may be meant as thirty-two thousand.
    if (unit->second == 1) return std::nullopt;
    digits.erase(point, 1);
    for (std::size_t place = point; place < digits.size(); ++place) {
      if (__builtin_mul_overflow(divisor, 10, &divisor)) return std::nullopt;
    }
  }
  const auto number = parse_count(digits);
  std::size_t scaled = 0;
  if (!number || __builtin_mul_overflow(*number, unit->second, &scaled) || scaled % divisor != 0) {
    return std::nullopt;
  }
  return scaled / divisor;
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
