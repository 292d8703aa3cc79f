#include "trace/readers/printable.hpp"

#include "support/json.hpp"

namespace stallmap::trace {

std::string printable(const std::string& text) {
  std::string valid = Json::parse(dump(text));
  for (std::size_t index = 0; index < valid.size(); ++index) {
    const auto byte = static_cast<unsigned char>(valid[index]);
    if (byte < 0x20 || byte == 0x7f) valid[index] = ' ';
    const bool is_c1_control = byte == 0xc2 && static_cast<unsigned char>(valid[index + 1]) < 0xa0;
    if (is_c1_control) valid.replace(index, 2, " ");
  }
  return valid;
}

}  // namespace stallmap::trace
