#pragma once

#include <fmt/format.h>

#include "trace/readers/printable.hpp"

namespace stallmap::trace {

/// Lines for a terminal, in which a trace's names cannot act as control characters.
class TextPage {
 public:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_ += printable(fmt::format(format, std::forward<Values>(values)...)) + '\n';
  }
  void heading(std::string_view title) {
    text_ += '\n';
    line("{}", title);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace stallmap::trace
