#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stallmap {

constexpr std::size_t KiB = 1024;
constexpr std::size_t MiB = 1024 * KiB;
constexpr std::size_t GiB = 1024 * MiB;

/// Reads "4096", "28KiB", "1.5MiB" or "1GB". Empty unless it is a whole number of bytes that fits.
std::optional<std::size_t> parse_size(std::string_view text);

/// Reads plain decimal digits.
std::optional<std::size_t> parse_count(std::string_view text);

/// Exact: uses the largest binary unit that divides `bytes`.
std::string format_size(std::size_t bytes);

/// `first`, `first * factor` and so on, up to `last`.
std::vector<std::size_t> geometric(std::size_t first, std::size_t last, std::size_t factor);

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

/// GB/s, where GB is 1e9 bytes.
constexpr double gbps(std::size_t bytes, double microseconds) {
  return static_cast<double>(bytes) / microseconds / 1e3;
}

}  // namespace stallmap
