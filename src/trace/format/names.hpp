#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace stallmap::trace {

using Words = std::initializer_list<std::string_view>;

inline bool starts_with_any(std::string_view name, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

inline bool contains_any(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

/// The name as programmers write it: `cudaMemcpy` for CUPTI's `cudaMemcpy_ptds_v7000`.
std::string_view public_name(std::string_view callback_name);

/// The C++ spelling of a symbol of this very process, or the symbol itself if it is not mangled.
/// A forged symbol could exhaust the memory: `demangle` is for those that come from files.
std::string demangle_trusted(const std::string& symbol);

/// Whether `--callers wanted` means the kernel with this symbol and C++ name.
bool kernel_matches(std::string_view symbol, std::string_view name, std::string_view wanted);

}  // namespace stallmap::trace
