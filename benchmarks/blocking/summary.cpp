#include "benchmarks/blocking/summary.hpp"

#include <map>
#include <set>

#include "results/fold.hpp"
#include "results/summary.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

enum Part : std::size_t { kCall, kSource, kDestination, kSize, kStream };
enum Outcome : std::size_t { kWaitsFor, kDocumented, kSurprise };

const std::string kNothing = "nothing";
const std::string kDevice = "the whole device";
const std::string kAny = "any";
// More calls than this are too many for a table, or for a list of names.
constexpr std::size_t kMostNamed = 50;

std::string call_name(const Row& row) {
  const std::string detail = row.cell("detail");
  const std::string numa = row.cell(kNuma.name);
  return row.cell("call") + (detail.empty() ? "" : "(" + detail + ")") +
         (numa.empty() ? "" : "@" + numa);
}

Box box_of(const Row& row) {
  const auto bytes = parse_count(row.cell("bytes"));
  return {{{call_name(row)},
           {row.cell("src")},
           {row.cell("dst")},
           {bytes ? format_size(*bytes) : ""},
           {row.cell("stream")}},
          {row.cell("waits_for"), row.cell("documented"), row.cell("surprise")}};
}

// Sizes and streams that made no difference become "any", which lets different calls share a row.
void shorten(std::vector<Box>& boxes, Part part) {
  const auto subject = [](const Box& box) {
    return std::vector(box.values.begin(), box.values.begin() + kSize);
  };
  std::map<std::vector<Strings>, std::set<std::string>> measured;
  for (const auto& box : boxes) {
    measured[subject(box)].insert(box.values[part].begin(), box.values[part].end());
  }
  for (auto& box : boxes) {
    const auto count = box.values[part].size();
    if (count > 1 && count == measured[subject(box)].size()) box.values[part] = {kAny};
  }
}

std::vector<Box> folded(const std::vector<Row>& rows) {
  std::vector<Box> boxes;
  for (const auto& row : rows) boxes.push_back(box_of(row));
  boxes = fold(boxes, {kStream, kSize});
  shorten(boxes, kStream);
  shorten(boxes, kSize);
  return fold(fold(boxes, {kCall}), {kDestination, kSource, kCall});
}

std::string listed(const Box& box, Part part) { return join(box.values[part], ", "); }

std::string circumstances(const Box& box) {
  const auto phrase = [&](Part part, const std::string& before, const std::string& after) {
    const std::string values = join(box.values[part], " or ");
    return values.empty() || values == kAny ? "" : before + values + after;
  };
  const bool is_copy = !listed(box, kSource).empty();
  return phrase(kSource, " from ", "") +
         phrase(kDestination, is_copy ? " to " : " on ", " memory") + phrase(kSize, " at ", "") +
         phrase(kStream, " on a ", " stream");
}

bool is_surprise(const Box& box) { return !box.outcome[kSurprise].empty(); }
bool is_plain_wait(const Box& box) {
  return !is_surprise(box) && box.outcome[kWaitsFor] != kNothing;
}

// One for each set of wanted calls that wait alike.
std::string sentences(const std::vector<Box>& boxes, bool (*is_wanted)(const Box&)) {
  std::vector<Box> chosen;
  for (const auto& box : boxes) {
    if (!is_wanted(box)) continue;
    const std::string& why = box.outcome[kSurprise];
    for (const auto& call : box.values[kCall]) {
      chosen.push_back(
          {box.values,
           {"waits for " + box.outcome[kWaitsFor] + (why.empty() ? "" : " (" + why + ")")}});
      chosen.back().values[kCall] = {call};
    }
  }
  std::string text;
  for (const auto& box : fold(chosen, {kStream, kCall, kDestination, kSource})) {
    const std::string sentence = listed(box, kCall) + circumstances(box) + ": " + box.outcome[0];
    text += "- " + join(wrap(sentence + ".", 98), "\n  ") + "\n";
  }
  return text;
}

std::string surprises(const std::vector<Box>& boxes) {
  const std::string text = sentences(boxes, is_surprise);
  return text.empty() ? "No surprises among these cases.\n" : "Surprises:\n" + text;
}

std::vector<Box> worst_first(std::vector<Box> boxes) {
  std::ranges::stable_sort(boxes, {}, [](const Box& box) {
    return box.outcome[kWaitsFor] == kDevice ? 0 : box.outcome[kWaitsFor] == kNothing ? 2 : 1;
  });
  return boxes;
}

std::string table_of(const std::vector<Box>& boxes) {
  std::vector<Strings> table = {
      {"call", "from", "to", "size", "stream", "waits for", "documented"}};
  for (const auto& box : boxes) {
    Strings& line = table.emplace_back();
    for (const auto& values : box.values) line.push_back(join(values, ", "));
    line.insert(line.end(), {box.outcome[kWaitsFor], box.outcome[kDocumented]});
  }
  return format_table(table, 22);
}

// By name while that fits in a few lines, and otherwise by group.
std::string never_waited(const std::vector<Row>& rows) {
  Strings names;
  std::map<std::string, std::set<std::string>> groups;
  for (const auto& row : rows) {
    add_unique(names, call_name(row));
    groups[row.cell("group")].insert(call_name(row));
  }
  if (names.size() > kMostNamed && !groups.contains("")) {
    names.clear();
    for (const auto& [group, calls] : groups) {
      names.push_back(group + " (" + std::to_string(calls.size()) + ")");
    }
  }
  return join(wrap("Waited for nothing in any case: " + join(names, ", ") + ".", 100), "\n");
}

}  // namespace

std::string blocking_headline(const Schema& schema, const std::vector<Row>& rows) {
  constexpr std::size_t kMostInHeadline = 5;
  std::map<std::string, Strings> by_surprise;
  std::set<std::string> asked;
  for (const Row& row : in_sweep_order(schema, rows)) {
    asked.insert(row.cell("call"));
    if (const std::string why = row.cell("surprise"); !why.empty()) {
      add_unique(by_surprise[why], row.cell("call"));
    }
  }
  if (asked.empty()) return "No call could be asked what it waits for.\n";
  std::string text =
      "Of " + std::to_string(asked.size()) + " functions, " +
      (by_surprise.empty()
           ? "none waits unexpectedly.\n"
           : "these surprise in some case (`stallmap run blocking` says in which):\n");
  for (auto& [why, names] : by_surprise) {
    const std::size_t more = names.size() - std::min(names.size(), kMostInHeadline);
    names.resize(names.size() - more);
    const std::string line =
        why + ": " + join(names, ", ") + (more > 0 ? " and " + std::to_string(more) + " more" : "");
    text += "  " + join(wrap(line, 96), "\n    ") + "\n";
  }
  return text;
}

std::string blocking_summary(const Schema& schema, const std::vector<Row>& rows) {
  std::set<std::string> tabled;
  for (const auto& row : rows) {
    const bool plain = row.cell("waits_for") == kNothing && row.cell("surprise").empty();
    if (row.status != Status::ok || !plain) tabled.insert(call_name(row));
  }
  std::vector<Row> table_rows;
  std::vector<Row> never;
  for (const auto& row : in_sweep_order(schema, rows)) {
    (tabled.contains(call_name(row)) ? table_rows : never).push_back(row);
  }
  const auto boxes = worst_first(folded(table_rows));
  const std::string rest = never.empty() ? "" : never_waited(never) + "\n\n";
  const std::string caveat =
      "These verdicts are what one driver did; NVIDIA guarantees only what it documents.\n";
  if (tabled.size() > kMostNamed) {
    return surprises(boxes) + "\nOther waits:\n" + sentences(boxes, is_plain_wait) +
           "\nIn their other measured cases, these calls waited for nothing.\n" + rest + caveat;
  }
  return (boxes.empty() ? "" : table_of(boxes) + "\n") + rest + surprises(boxes) +
         "\nIn the table, \"any\" stands for every value that was measured.\n" + caveat;
}

}  // namespace stallmap
