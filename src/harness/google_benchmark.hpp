#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/messages.hpp"

namespace stallmap {

/// The names that Google Benchmark's filter keeps.
Strings filter_names(const Strings& names, const std::string& filter);

/// Timed cases in Google Benchmark's JSON, each process as one repetition.
class BenchmarkJson {
 public:
  explicit BenchmarkJson(const std::filesystem::path& path);

  void add(const Schema& schema, const Answer& answer) { answers_.emplace_back(&schema, answer); }
  void write();

 private:
  std::filesystem::path path_;
  std::vector<std::pair<const Schema*, Answer>> answers_;
};

}  // namespace stallmap
