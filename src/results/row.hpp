#pragma once

#include <string>
#include <vector>

#include "schema/schema.hpp"

namespace stallmap {

enum class Status { ok, unstable, unsupported, failed };

const std::string& to_string(Status status);
Status parse_status(const std::string& text);

/// What one process found for one case: a line of the family's CSV.
struct Row {
  std::string name;
  int process = 0;
  Status status = Status::ok;
  std::string reason;
  /// Axis values and results.
  Cells cells;

  /// Empty where the column does not apply.
  [[nodiscard]] std::string cell(const std::string& column) const;

  /// A row with no results.
  static Row without_results(const std::string& name, int process, Status status,
                             std::string reason);
};

/// By judged timing, its value in each turn that one process took on a case.
using TurnValues = std::map<std::string, std::vector<double>>;

Strings csv_header(const Schema& schema);
Strings to_fields(const Schema& schema, const Row& row);
Row from_fields(const Schema& schema, const Strings& fields);

/// `row`, or an `unstable` one if a verdict in it contradicts another process's.
Row checked_against(const Schema& schema, const std::vector<Row>& earlier, const Row& row);

}  // namespace stallmap
