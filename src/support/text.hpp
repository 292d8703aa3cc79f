#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace stallmap {

using Strings = std::vector<std::string>;

Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
std::string trim(std::string_view text);
std::string lower_case(std::string text);

/// For `argv` and the like: pointers into `strings`, then a null one.
std::vector<char*> c_strings(Strings& strings);

/// Keeps letters, digits, dots and underscores, so that the text is safe as one folder's name.
std::string slug(std::string_view text);

/// Quoted for a POSIX shell where it needs to be.
std::string shell_word(std::string_view text);

/// Five significant digits, never an exponent.
std::string format_number(double value);

/// Breaks at spaces into lines of at most `width`, where the words allow.
Strings wrap(std::string_view text, std::size_t width);

/// Aligned columns under a ruled header, the first row. Cells wider than `widest` wrap.
std::string format_table(const std::vector<Strings>& rows, std::size_t widest);

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <class Value>
void add_unique(std::vector<Value>& values, const Value& value) {
  if (!contains(values, value)) values.push_back(value);
}

}  // namespace stallmap
