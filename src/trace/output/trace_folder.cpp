#include "trace/output/trace_folder.hpp"

#include <fmt/format.h>

#include <ostream>

#include "support/errors.hpp"
#include "trace/analysis/analysis.hpp"
#include "trace/output/tables.hpp"
#include "trace/output/timeline.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

// Keeps a timeline near 100 MB, which a browser still opens.
constexpr std::size_t kTimelineStalls = 50'000;
constexpr std::size_t kTimelineOthers = 200'000;

bool is_trace_file(const fs::path& name) {
  if (name.extension() == ".csv") return contains(kTableNames, name.stem().string());
  return name.extension() == kRecordsExtension || name == kManifestFile || name == kFindingsFile ||
         name == kTimelineFile;
}

Findings analyse(const fs::path& folder, const Manifest& manifest, const std::string& wanted_kernel,
                 Timeline* timeline) {
  Analysis analysis(manifest, wanted_kernel);
  const std::vector<fs::path> files = record_files(folder);
  std::size_t left_out = 0;
  for (const fs::path& file : files) {
    const Process process = read_process(file);
    const auto stalls = analysis.add(process, timeline ? kTimelineStalls / files.size() : 0);
    if (timeline == nullptr) continue;
    left_out += timeline->add(process, manifest.symbols, stalls, kTimelineOthers / files.size());
  }
  Findings findings = std::move(analysis).finish();
  if (left_out > 0) {
    findings.notes.push_back(fmt::format(
        "The timeline leaves out the {} shortest events. The tables count them all.", left_out));
  }
  return findings;
}

}  // namespace

void claim_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw UsageError(fmt::format("Cannot create {}: {}", folder.string(), error.message()));
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (is_trace_file(entry.path().filename())) {
      throw UsageError(
          fmt::format("{} already exists: choose another --out", entry.path().string()));
    }
  }
}

Outcome analyse_folder(const fs::path& folder, const Manifest& manifest,
                       const std::string& wanted_kernel, const std::optional<fs::path>& out) {
  std::optional<Findings> findings;
  std::string write_error;
  try {
    if (out) {
      write_file(*out / kTimelineFile, [&](std::ostream& stream) {
        Timeline timeline(stream);
        findings = analyse(folder, manifest, wanted_kernel, &timeline);
        timeline.finish();
      });
      write_tables(*out, *findings);
    }
  } catch (const UsageError& error) {
    write_error = error.what();
  }
  if (!findings) findings = analyse(folder, manifest, wanted_kernel, nullptr);
  return {std::move(*findings), write_error};
}

}  // namespace stallmap::trace
