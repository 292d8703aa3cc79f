#pragma once

#include <filesystem>
#include <string>

namespace stallmap::trace {

/// Independent of the program's locale. What is not a character becomes U+FFFD.
inline void append_utf8(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  const bool valid = character < 0xD800 || (character > 0xDFFF && character <= 0x10FFFF);
  text += std::filesystem::path(std::u32string(1, valid ? character : U'\uFFFD')).native();
}

}  // namespace stallmap::trace
