#include "results/row.hpp"

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

const Strings kStatusNames = {"ok", "unstable", "unsupported", "failed"};

}  // namespace

const std::string& to_string(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

Status parse_status(const std::string& text) {
  const auto found = std::find(kStatusNames.begin(), kStatusNames.end(), text);
  if (found == kStatusNames.end()) throw UsageError("'" + text + "' is not a status");
  return static_cast<Status>(found - kStatusNames.begin());
}

std::string Row::cell(const std::string& column) const {
  const auto found = cells.find(column);
  return found == cells.end() ? "" : found->second;
}

Row Row::without_results(const std::string& name, int process, Status status, std::string reason) {
  // One line a row lets a reader tell a cut-off row from a whole one.
  std::replace(reason.begin(), reason.end(), '\n', ' ');
  return {name, process, status, std::move(reason), Case::from_name(name).values};
}

Strings csv_header(const Schema& schema) {
  Strings header = {"case"};
  for (const auto* axis : schema.axes) header.push_back(axis->name);
  header.insert(header.end(), {"process", "status", "reason"});
  for (const auto* column : schema.results) header.push_back(column->name);
  return header;
}

Strings to_fields(const Schema& schema, const Row& row) {
  Strings fields = {row.name};
  for (const auto* axis : schema.axes) fields.push_back(row.cell(axis->name));
  fields.insert(fields.end(), {std::to_string(row.process), to_string(row.status), row.reason});
  for (const auto* column : schema.results) fields.push_back(row.cell(column->name));
  return fields;
}

Row from_fields(const Schema& schema, const Strings& fields) {
  const Strings header = csv_header(schema);
  if (fields.size() != header.size()) {
    throw UsageError("it has " + std::to_string(fields.size()) + " fields, not " +
                     std::to_string(header.size()));
  }
  Row row;
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (header[i] == "case") {
      row.name = fields[i];
    } else if (header[i] == "process") {
      const auto process = parse_count(fields[i]);
      if (!process) throw UsageError("'" + fields[i] + "' is not a process number");
      row.process = static_cast<int>(*process);
    } else if (header[i] == "status") {
      row.status = parse_status(fields[i]);
    } else if (header[i] == "reason") {
      row.reason = fields[i];
    } else if (!fields[i].empty()) {
      row.cells[header[i]] = fields[i];
    }
  }
  return row;
}

Row checked_against(const Schema& schema, const std::vector<Row>& earlier, const Row& row) {
  if (row.status != Status::ok) return row;
  for (const auto* column : schema.results) {
    if (column->kind != ColumnKind::verdict) continue;
    for (const auto& other : earlier) {
      if (other.status != Status::ok || other.name != row.name) continue;
      if (other.cell(column->name) == row.cell(column->name)) continue;
      return Row::without_results(row.name, row.process, Status::unstable,
                                  column->name + " is '" + row.cell(column->name) + "' here but '" +
                                      other.cell(column->name) + "' in process " +
                                      std::to_string(other.process));
    }
  }
  return row;
}

}  // namespace stallmap
