#pragma once

#include <nlohmann/json.hpp>

namespace stallmap {

using Json = nlohmann::ordered_json;

/// Text from the machine need not be UTF-8, and must not stop a run.
inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace stallmap
