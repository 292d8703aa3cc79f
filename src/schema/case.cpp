#include "schema/case.hpp"

namespace stallmap {

std::string Case::name(const std::string& family, const std::vector<const AxisInfo*>& axes) const {
  std::string text = family;
  for (const auto* axis : axes) {
    if (has(*axis)) text += "/" + axis->name + ":" + values.at(axis->name);
  }
  return text;
}

Case Case::from_name(const std::string& name) {
  Case point;
  for (const auto& part : split(name, '/')) {
    if (const auto colon = part.find(':'); colon != std::string::npos) {
      point.values[part.substr(0, colon)] = part.substr(colon + 1);
    }
  }
  return point;
}

}  // namespace stallmap
