#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "results/expense.hpp"
#include "results/row.hpp"
#include "schema/sweep.hpp"
#include "support/file.hpp"
#include "support/json.hpp"

namespace stallmap {

constexpr int kFormat = 1;

/// A run's folder, locked for writing. Each row is on disk when `append` returns.
class RunStore {
 public:
  /// Makes a folder under `root` that no other run has. `facts` become the manifest's set-up.
  static RunStore create(const std::filesystem::path& root, const Json& facts);
  static RunStore open(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] Json& manifest() { return manifest_; }

  /// Describes the family in the manifest.
  void plan(const Schema& schema, std::size_t missing_rows);
  /// Lists the timings of `cases` that the schema calls descriptive.
  void declare_descriptive(const Schema& schema, const std::vector<PlannedCase>& cases);
  [[nodiscard]] const std::vector<Row>& rows(const Schema& schema);
  void append(const Schema& schema, const Row& row);
  /// What lies behind a row whose worker took turns with another run's.
  void append_turns(const Schema& schema, const Row& row, const TurnValues& turns);
  /// What the host's controls read beside one worker.
  void note_controls(const Schema& schema, double read_gbps,
                     const std::map<std::string, double>& microseconds);
  void account(const Schema& schema, const Expense& expense);

  /// Replaces the manifest in one step.
  void save();

 private:
  RunStore(std::filesystem::path folder, Json manifest);
  [[nodiscard]] std::filesystem::path csv_path(const Schema& schema) const;

  std::filesystem::path folder_;
  Descriptor lock_;
  Json manifest_;
  std::map<std::string, std::vector<Row>> rows_;
};

/// Now, as the manifest writes times.
std::string utc_now();

}  // namespace stallmap
