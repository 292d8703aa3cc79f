#include "core/blocking_summary.hpp"

#include <set>

#include "core/fold.hpp"
#include "core/size.hpp"
#include "core/summary.hpp"

namespace stallmap {
namespace {

enum Part : std::size_t { kCall, kSource, kDestination, kSize, kStream };
enum Outcome : std::size_t { kWaitsFor, kDocumented };

const std::string kNothing = "nothing";
const std::string kOwnStream = "its stream";
const std::string kOwnAlone = "its stream, not legacy";
const std::string kDevice = "the whole device";
const std::string kAny = "any";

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
          {waits_for(row), row.cell("documented")}};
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

// Why a reader would not expect this of `call`; empty if they would.
std::string surprise(const std::string& call, const Strings& outcome) {
  const bool waits = outcome[kWaitsFor] != kNothing;
  const std::string& documented = outcome[kDocumented];
  if (!waits) {
    return documented == "waits" ? "returns without waiting, though documented to wait" : "";
  }
  const std::string finding =
      "waits for " + (outcome[kWaitsFor] == kOwnAlone ? kOwnStream : outcome[kWaitsFor]);
  if (documented == "async") return finding + ", though documented as asynchronous";
  if (call.find("Async") != std::string::npos) return finding + ", despite the name";
  if (documented != "waits" && outcome[kWaitsFor] == kDevice)
    return finding + ", non-blocking streams included";
  return "";
}

std::string surprises(const std::vector<Box>& boxes) {
  std::vector<Box> surprising;
  for (const auto& box : boxes) {
    for (const auto& call : box.values[kCall]) {
      const std::string why = surprise(call, box.outcome);
      if (why.empty()) continue;
      surprising.push_back({box.values, {why}});
      surprising.back().values[kCall] = {call};
    }
  }
  if (surprising.empty()) return "No surprises among these cases.\n";
  std::string text = "Surprises:\n";
  for (const auto& box : fold(surprising, {kStream, kCall, kDestination, kSource})) {
    const std::string sentence = listed(box, kCall) + circumstances(box) + ": " + box.outcome[0];
    text += "- " + join(wrap(sentence + ".", 98), "\n  ") + "\n";
  }
  return text;
}

std::string table_of(std::vector<Box> boxes) {
  const auto rank = [](const Box& box) {
    return box.outcome[kWaitsFor] == kDevice ? 0 : box.outcome[kWaitsFor] == kNothing ? 2 : 1;
  };
  std::stable_sort(boxes.begin(), boxes.end(),
                   [&](const Box& left, const Box& right) { return rank(left) < rank(right); });
  std::vector<Strings> table = {
      {"call", "from", "to", "size", "stream", "waits for", "documented"}};
  for (const auto& box : boxes) {
    Strings& line = table.emplace_back();
    for (const auto& values : box.values) line.push_back(join(values, ", "));
    line.insert(line.end(), box.outcome.begin(), box.outcome.end());
  }
  return format_table(table, 22);
}

}  // namespace

std::string waits_for(const Row& row) {
  static const std::vector<std::pair<std::string, std::string>> holds = {
      {"waits_own", kOwnStream},
      {"waits_legacy", "the legacy stream"},
      {"waits_blocking", "blocking streams"},
      {"waits_nonblocking", "non-blocking streams"}};
  Strings found;
  for (const auto& [column, words] : holds) {
    if (row.cell(column) == "true") found.push_back(words);
  }
  if (found.empty()) return kNothing;
  if (found.size() == holds.size()) return kDevice;
  const std::string stream = row.cell("stream");
  const std::size_t ordered_before = stream == "legacy" ? 3 : stream == "nonblocking" ? 1 : 2;
  if (found.size() == ordered_before && found.back() == holds[ordered_before - 1].second) {
    return kOwnStream;
  }
  return found == Strings{kOwnStream} ? kOwnAlone : "only " + join(found, " and ");
}

std::string blocking_summary(const Schema& schema, const std::vector<Row>& rows) {
  std::set<std::string> tabled;
  for (const auto& row : rows) {
    const bool plain = waits_for(row) == kNothing && row.cell("documented") != "waits";
    if (row.status != Status::ok || !plain) tabled.insert(call_name(row));
  }
  std::vector<Row> table_rows;
  Strings never;
  for (const auto& row : in_sweep_order(schema, rows)) {
    tabled.contains(call_name(row)) ? table_rows.push_back(row) : add_unique(never, call_name(row));
  }
  const auto boxes = folded(table_rows);
  std::string text = boxes.empty() ? "" : table_of(boxes) + "\n";
  if (!never.empty()) {
    text += join(wrap("Waited for nothing in any case: " + join(never, ", ") + ".", 100), "\n") +
            "\n\n";
  }
  return text + surprises(boxes) +
         "\n\"any\" is every value measured. This is what one driver did, and no guarantee.\n";
}

}  // namespace stallmap
