#include "support/text.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>

namespace stallmap {
namespace {

bool is_plain(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_';
}

}  // namespace

Strings split(std::string_view text, char separator) {
  Strings parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i != 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::string trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string slug(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    if (is_plain(letter) && !(name.empty() && letter == '.')) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "unknown" : name;
}

std::string shell_word(std::string_view text) {
  const auto safe = [](char letter) { return is_plain(letter) || letter == '/' || letter == '-'; };
  if (!text.empty() && std::all_of(text.begin(), text.end(), safe)) return std::string(text);
  return "'" + join(split(text, '\''), "'\\''") + "'";
}

std::string format_number(double value) {
  if (value == 0) return "0";
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(4 - magnitude, 0, 12));
}

Strings wrap(std::string_view text, std::size_t width) {
  Strings lines(1);
  for (const auto& word : split(text, ' ')) {
    if (lines.back().empty()) {
      lines.back() = word;
    } else if (lines.back().size() + 1 + word.size() <= width) {
      lines.back() += " " + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

std::string format_table(const std::vector<Strings>& rows, std::size_t widest) {
  std::vector<std::size_t> widths(rows.front().size());
  std::vector<Strings> lines;
  std::size_t header_height = 0;
  for (const auto& row : rows) {
    const std::size_t top = lines.size();
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Strings cell = wrap(row[column], widest);
      lines.resize(std::max(lines.size(), top + cell.size()), Strings(widths.size()));
      for (std::size_t i = 0; i < cell.size(); ++i) {
        lines[top + i][column] = cell[i];
        widths[column] = std::max(widths[column], cell[i].size());
      }
    }
    if (top == 0) header_height = lines.size();
  }
  Strings rule;
  for (const auto width : widths) rule.emplace_back(width, '-');
  lines.insert(lines.begin() + static_cast<std::ptrdiff_t>(header_height), rule);

  std::string text;
  for (auto& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      line[column].resize(widths[column], ' ');
    }
    const std::string padded = join(line, "  ");
    text += padded.substr(0, padded.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace stallmap
