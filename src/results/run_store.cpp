#include "results/run_store.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include <cmath>
#include <ctime>

#include "support/csv.hpp"

namespace stallmap {
namespace {

namespace fs = std::filesystem;

// All of `text` or none of it, so that a full disk leaves no half row.
void write_whole(const fs::path& path, const std::string& text, int mode) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
  if (!file.valid()) throw_errno("write " + path.string());
  const off_t start = lseek(file.get(), 0, SEEK_END);
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t written = write(file.get(), text.data() + done, text.size() - done);
    if (written < 0) {
      const int error = errno;
      std::ignore = ftruncate(file.get(), start);
      errno = error;
      throw_errno("write " + path.string());
    }
    done += static_cast<std::size_t>(written);
  }
}

Json describe_columns(const Schema& schema) {
  static const Strings kinds = {"verdict", "count", "timing", "note"};
  static const std::vector<Json> directions = {"lower", "higher", nullptr};
  Json columns = Json::array();
  for (const auto* axis : schema.axes) {
    columns.push_back({{"name", axis->name},
                       {"description", axis->description},
                       {"kind", "axis"},
                       {"unit", axis->unit},
                       {"better", nullptr},
                       {"judged", false}});
  }
  for (const auto* column : schema.results) {
    Json& entry = columns.emplace_back(
        Json{{"name", column->name},
             {"description", column->description},
             {"kind", kinds.at(static_cast<std::size_t>(column->kind))},
             {"unit", column->unit},
             {"better", directions.at(static_cast<std::size_t>(column->better))},
             {"judged", column->judged},
             {"revision", schema.revision(*column)}});
    if (!column->bounded_by.empty()) entry["bounded_by"] = column->bounded_by;
    if (!column->max_column.empty()) entry["max_column"] = column->max_column;
  }
  return columns;
}

Json describe_plots(const Schema& schema) {
  Json plots = Json::array();
  for (const auto& plot : schema.plots) {
    plots.push_back({{"name", plot.name},
                     {"title", plot.title},
                     {"x", plot.x},
                     {"y", plot.y},
                     {"panel", plot.panel},
                     {"where", plot.where},
                     {"log_y", plot.log_y}});
  }
  return plots;
}

std::vector<Row> read_rows(const Schema& schema, const fs::path& path) {
  if (!fs::exists(path) || fs::is_empty(path)) return {};
  const std::string text = read_text(path);
  Strings lines = split(text, '\n');
  if (lines.front() + "\n" != csv_line(csv_header(schema))) {
    throw UsageError(path.string() + " does not start with the header that stallmap wrote, so " +
                     "rows cannot be added to it. Restore the file, or start a new run.");
  }
  const std::size_t unfinished_bytes = lines.back().size();
  lines.pop_back();
  std::vector<Row> rows;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    try {
      rows.push_back(from_fields(schema, parse_csv_line(lines[line])));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}, line {}: {}", path.string(), line + 1, error.what()));
    }
  }
  // A row without its line end may have lost digits: it is measured again.
  if (unfinished_bytes != 0) fs::resize_file(path, text.size() - unfinished_bytes);
  return rows;
}

}  // namespace

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

RunStore::RunStore(fs::path folder, Json manifest)
    : folder_(std::move(folder)),
      lock_(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      manifest_(std::move(manifest)) {
  // Some network file systems cannot lock a folder; only a lock that is held refuses the run.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError("Another stallmap is writing to " + folder_.string());
  }
}

RunStore RunStore::create(const fs::path& root, const Json& facts) {
  Json manifest = {{"format", kFormat},
                   {"stallmap_version", STALLMAP_VERSION},
                   {"finished", false},
                   {"started", utc_now()},
                   {"ended", nullptr}};
  manifest.update(facts);
  manifest["state_after"] = nullptr;
  manifest["requests"] = Json::array();
  manifest["families"] = Json::object();

  std::string name = manifest["started"];
  std::erase_if(name, [](char letter) { return letter == '-' || letter == ':'; });
  name += "-" + slug(facts.at("host").get<std::string>());
  const Json& variant = facts.at("variant");
  const std::string suffix = variant.is_null() ? "" : "-" + variant.at("name").get<std::string>();
  const fs::path parent = root / slug(facts.at("gpu").at("name").get<std::string>()) /
                          slug(facts.at("driver").at("user_mode").get<std::string>());
  try {
    fs::create_directories(parent);
    fs::path folder = parent / (name + suffix);
    for (int attempt = 2; !fs::create_directory(folder); ++attempt) {
      folder = parent / fmt::format("{}-{}{}", name, attempt, suffix);
    }
    return {folder, manifest};
  } catch (const fs::filesystem_error& error) {
    throw UsageError("Cannot make a run under " + root.string() + ": " + error.code().message());
  }
}

RunStore RunStore::open(const fs::path& folder) {
  const fs::path path = folder / "manifest.json";
  if (!fs::exists(path)) throw UsageError(folder.string() + " is not a run: no manifest.json");
  const Json manifest = Json::parse(read_text(path), nullptr, false);
  if (!manifest.is_object() || !manifest.contains("format") || !manifest.contains("requests")) {
    throw UsageError(path.string() + " is damaged, or is not a stallmap manifest");
  }
  if (manifest["format"] != kFormat) {
    throw UsageError(fmt::format("{} has format {}, and this stallmap writes format {}",
                                 path.string(), dump(manifest["format"]), kFormat));
  }
  return {fs::canonical(folder), manifest};
}

fs::path RunStore::csv_path(const Schema& schema) const { return folder_ / (schema.name + ".csv"); }

const std::vector<Row>& RunStore::rows(const Schema& schema) {
  if (!rows_.contains(schema.name)) rows_[schema.name] = read_rows(schema, csv_path(schema));
  return rows_[schema.name];
}

void RunStore::plan(const Schema& schema, std::size_t missing_rows) {
  const std::size_t written = rows(schema).size();
  Json& family = manifest_["families"][schema.name];
  family["question"] = schema.question;
  family["planned_rows"] = written + missing_rows;
  family["rows"] = written;
  family["seconds"] = family.value("seconds", 0.0);
  family["stage_seconds"] = family.value("stage_seconds", Json::object());
  family["worker_peak_bytes"] = family.value("worker_peak_bytes", std::size_t{0});
  family["host_read_gbps"] = family.value("host_read_gbps", Json::array());
  family["host_controls"] = family.value("host_controls", Json::object());
  family["columns"] = describe_columns(schema);
  family["plots"] = describe_plots(schema);
}

void RunStore::declare_descriptive(const Schema& schema, const std::vector<PlannedCase>& cases) {
  Json& timings = manifest_["families"][schema.name]["descriptive"] = Json::array();
  for (const auto& [grid, column, reason] : schema.descriptive) {
    for (const auto& planned : cases) {
      if (!grid.admits(planned.point)) continue;
      timings.push_back({{"case", planned.name}, {"column", column->name}, {"reason", reason}});
    }
  }
}

void RunStore::append(const Schema& schema, const Row& row) {
  const Row checked = checked_against(schema, rows(schema), row);
  auto& written = rows_[schema.name];
  const std::string line = csv_line(to_fields(schema, checked));
  if (written.empty()) {
    write_whole(csv_path(schema), csv_line(csv_header(schema)) + line, O_TRUNC);
  } else {
    write_whole(csv_path(schema), line, O_APPEND);
  }
  written.push_back(checked);
  manifest_["families"][schema.name]["rows"] = written.size();
}

void RunStore::append_turns(const Schema& schema, const Row& row, const TurnValues& turns) {
  const fs::path path = folder_ / "turns" / csv_path(schema).filename();
  const auto timings = schema.judged_timings();
  std::string text;
  if (std::error_code error; !fs::exists(path)) {
    fs::create_directory(path.parent_path(), error);
    Strings header = {"case", "process"};
    for (const auto* column : timings) header.push_back(column->name);
    text = csv_line(header);
  }
  Strings fields = {row.name, std::to_string(row.process)};
  for (const auto* column : timings) {
    std::string& field = fields.emplace_back(row.cell(column->name));
    for (const double turn : turns.at(column->name)) field += " " + format_number(turn);
  }
  write_whole(path, text + csv_line(fields), O_APPEND);
}

void RunStore::note_controls(const Schema& schema, double read_gbps,
                             const std::map<std::string, double>& microseconds) {
  const auto rounded = [](double value) { return std::stod(format_number(value)); };
  Json& family = manifest_["families"][schema.name];
  family["host_read_gbps"].push_back(rounded(read_gbps));
  for (const auto& [name, value] : microseconds) {
    family["host_controls"][name].push_back(rounded(value));
  }
}

void RunStore::account(const Schema& schema, const Expense& expense) {
  const auto add = [](Json& totals, const std::string& name, double seconds) {
    totals[name] = std::round((totals.value(name, 0.0) + seconds) * 1000) / 1000;
  };
  Json& family = manifest_["families"][schema.name];
  add(family, "seconds", expense.seconds);
  for (const auto& [stage, seconds] : expense.stages) add(family["stage_seconds"], stage, seconds);
  family["worker_peak_bytes"] =
      std::max(family["worker_peak_bytes"].get<std::size_t>(), expense.worker_peak_bytes);
}

void RunStore::save() {
  const Json& families = manifest_["families"];
  manifest_["finished"] = std::all_of(families.begin(), families.end(), [](const Json& family) {
    return family.at("rows") == family.at("planned_rows");
  });
  const fs::path draft = folder_ / ".manifest.json.new";
  write_whole(draft, dump(manifest_, 1) + "\n", O_TRUNC);
  fs::rename(draft, folder_ / "manifest.json");
}

}  // namespace stallmap
