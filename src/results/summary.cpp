#include "results/summary.hpp"

#include <fmt/format.h>

#include <set>

#include "results/fold.hpp"
#include "schema/sweep.hpp"
#include "support/size.hpp"
#include "support/statistics.hpp"

namespace stallmap {
namespace {

std::string describe_count(const Column& column, const std::vector<Row>& rows) {
  std::set<std::size_t> seen;
  for (const auto& row : rows) {
    for (const auto& name : {column.name, column.max_column}) {
      if (const auto count = parse_count(row.cell(name))) seen.insert(*count);
    }
  }
  if (seen.empty()) return "";
  const auto show = [&](std::size_t count) {
    return column.unit == "bytes" ? format_size(count) : std::to_string(count);
  };
  const std::string lowest = show(*seen.begin());
  if (rows.front().cell(column.bounded_by) == "false") return "no limit found up to " + lowest;
  std::string range = seen.size() == 1 ? lowest : lowest + " to " + show(*seen.rbegin());
  const auto found = static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](const Row& row) { return !row.cell(column.name).empty(); }));
  // A count that is better or worse is always there, and missing only where it was not taken.
  if (found == rows.size() || column.better != Better::neither) return range;
  return fmt::format("{} (in {} of {} processes)", range, found, rows.size());
}

std::string describe(const Column& column, const std::vector<Row>& rows) {
  if (column.kind == ColumnKind::count) return describe_count(column, rows);
  if (column.kind == ColumnKind::note) {
    Strings notes;
    for (const auto& row : rows) {
      if (row.cells.contains(column.name)) add_unique(notes, row.cell(column.name));
    }
    return join(notes, ", ");
  }
  if (column.kind == ColumnKind::verdict) return rows.front().cell(column.name);
  Series series;
  for (const auto& row : rows) {
    if (row.cells.contains(column.name)) series.add(std::stod(row.cell(column.name)));
  }
  return series.values.empty() ? "" : format_number(series.median());
}

// Leaves out the columns that another column's text already covers.
std::vector<const Column*> shown_columns(const Schema& schema) {
  auto shown = schema.results;
  for (const auto* column : schema.results) {
    std::erase_if(shown, [&](const Column* other) {
      return other->name == column->bounded_by || other->name == column->max_column;
    });
  }
  return shown;
}

// Cases that fill different columns are different experiments, and get a table each.
std::string tables_by_shape(const Strings& header, const std::vector<Strings>& lines) {
  std::vector<std::vector<Strings>> tables;
  for (const auto& line : lines) {
    Strings names;
    Strings cells;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (line[i].empty()) continue;
      names.push_back(header[i]);
      cells.push_back(line[i]);
    }
    auto table = std::find_if(tables.begin(), tables.end(),
                              [&](const auto& other) { return other.front() == names; });
    if (table == tables.end()) table = tables.insert(table, {names});
    table->push_back(cells);
  }
  Strings texts;
  for (const auto& table : tables) texts.push_back(format_table(table, 32));
  return join(texts, "\n");
}

}  // namespace

std::vector<Row> in_sweep_order(const Schema& schema, const std::vector<Row>& rows) {
  std::vector<Strings> listed;
  for (const auto* axis : schema.axes) listed.push_back(listed_values(schema, *axis));
  std::multimap<std::pair<std::vector<std::size_t>, std::string>, const Row*> ranked;
  for (const auto& row : rows) {
    if (row.status != Status::ok) continue;
    std::vector<std::size_t> rank;
    Cells values = Case::from_name(row.name).values;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      const auto& axis = *schema.axes[i];
      const std::string& value = values[axis.name];
      const Strings& order = axis.choices.empty() ? listed[i] : axis.choices;
      const auto place = std::find(order.begin(), order.end(), value) - order.begin();
      rank.push_back(value.empty() ? 0 : 1 + (axis.numeric() ? std::stoull(value) : place));
    }
    ranked.emplace(std::pair(rank, row.name), &row);
  }
  std::vector<Row> ordered;
  for (const auto& [rank, row] : ranked) ordered.push_back(*row);
  return ordered;
}

std::string results_table(const Schema& schema, const std::vector<Row>& rows) {
  std::set<std::string> unstable;
  for (const auto& row : rows) {
    if (row.status == Status::unstable) unstable.insert(row.name);
  }
  std::vector<std::vector<Row>> cases;
  for (const auto& row : in_sweep_order(schema, rows)) {
    if (unstable.contains(row.name)) continue;
    if (cases.empty() || cases.back().front().name != row.name) cases.emplace_back();
    cases.back().push_back(row);
  }
  const auto columns = shown_columns(schema);
  std::vector<Box> boxes;
  for (const auto& processes : cases) {
    Box& box = boxes.emplace_back();
    for (const auto* axis : schema.axes) {
      box.values.push_back({axis->display(processes.front().cell(axis->name))});
    }
    for (const auto* column : columns) box.outcome.push_back(describe(*column, processes));
  }

  Strings header;
  std::vector<std::size_t> last_axis_first;
  for (const auto* axis : schema.axes) {
    last_axis_first.insert(last_axis_first.begin(), header.size());
    header.push_back(axis->name);
  }
  for (const auto* column : columns) header.push_back(column->name);
  std::vector<Strings> lines;
  for (const auto& box : fold(boxes, last_axis_first)) {
    Strings& line = lines.emplace_back();
    for (const auto& values : box.values) line.push_back(join(values, ", "));
    line.insert(line.end(), box.outcome.begin(), box.outcome.end());
  }
  return tables_by_shape(header, lines);
}

std::string table_of_exceptions(const Schema& schema, const std::vector<Row>& rows,
                                const Verdict& verdict) {
  constexpr std::size_t kMostShown = 100;
  std::vector<Row> shown = rows;
  const std::size_t others = std::erase_if(shown, [&](const Row& row) {
    const auto is_judged = [&](const Column* column) {
      return column->kind == ColumnKind::verdict && row.cells.contains(column->name);
    };
    return row.cell(verdict.name) != "true" && std::ranges::any_of(schema.results, is_judged);
  });
  if (others <= kMostShown) return results_table(schema, rows);
  return results_table(schema, shown) +
         fmt::format("\nIn {} other cases {} is not true. They are in {}.csv.\n", others,
                     verdict.name, schema.name);
}

std::string problems(const std::vector<Row>& rows, std::size_t most_groups) {
  std::map<std::pair<bool, std::string>, std::set<std::string>> groups;
  for (const auto& row : rows) {
    if (row.status != Status::ok) {
      groups[{row.status != Status::failed, to_string(row.status) + ": " + row.reason}].insert(
          row.name);
    }
    const std::string disturbance = row.cell(kDisturbed.name);
    if (!disturbance.empty()) groups[{true, kDisturbed.name + ": " + disturbance}].insert(row.name);
  }
  std::string text;
  std::size_t shown = 0;
  for (const auto& [key, names] : groups) {
    if (shown++ == most_groups) {
      return text + fmt::format("And {} more causes: see `reason` and `disturbed` in the CSVs.\n",
                                groups.size() - most_groups);
    }
    const std::string others =
        names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    text += fmt::format("{}\n  {}{}\n", key.second, *names.begin(), others);
  }
  return text;
}

std::optional<std::string> typical(const std::vector<Row>& rows, const Grid& which,
                                   const Column& timing) {
  Series values;
  for (const Row& row : rows) {
    if (row.cells.contains(timing.name) && which.admits(Case::from_name(row.name))) {
      values.add(std::stod(row.cell(timing.name)));
    }
  }
  if (values.values.empty()) return std::nullopt;
  const double median = values.median();
  return fmt::format("{:.{}f} {}", median, median < 10 ? 2 : median < 100 ? 1 : 0, timing.unit);
}

}  // namespace stallmap
