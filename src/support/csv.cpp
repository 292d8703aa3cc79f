#include "support/csv.hpp"

namespace stallmap {

std::string csv_line(const Strings& fields) {
  Strings quoted;
  for (const auto& field : fields) {
    const bool plain = field.find_first_of(",\"\r\n") == std::string::npos;
    quoted.push_back(plain ? field : '"' + join(split(field, '"'), "\"\"") + '"');
  }
  return join(quoted, ",") + "\n";
}

Strings parse_csv_line(std::string_view line) {
  Strings fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      fields.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  return fields;
}

}  // namespace stallmap
