#include "trace/launch/shared_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "trace/output/trace_folder.hpp"
#include "trace/readers/files.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

/// An invocation holds a lock on its announcement for as long as it lives.
bool is_held(const fs::path& file) {
  if (file.extension() != kRunningExtension) return false;
  const Descriptor probe(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return probe.valid() && flock(probe.get(), LOCK_SH | LOCK_NB) != 0;
}

/// Some file systems keep their locks to one host.
bool may_be_running(const fs::path& file, const Manifest& other, const Manifest& own) {
  return is_held(file) || (file.extension() == kRunningExtension && other.host != own.host);
}

std::map<fs::path, Manifest> read_others(const fs::path& folder, const Manifest& own,
                                         bool only_announced) {
  std::map<fs::path, Manifest> others;
  for (const fs::path& file : manifest_files(folder)) {
    if (id_in_name(file) == own.id || (only_announced && file.extension() != kRunningExtension))
      continue;
    try {
      others.emplace(file, read_manifest(file));
    } catch (const UsageError&) {
      continue;  // it is the program's own trace.json, or its invocation has just moved it
    }
  }
  return others;
}

/// Ranks may come and go at any time, but each comes once. Without a rank, only running together
/// shows that two invocations are one job.
bool is_same_job(const std::map<fs::path, Manifest>& others, const Manifest& own) {
  if (own.rank.empty()) {
    return std::ranges::any_of(
        others, [&](const auto& other) { return may_be_running(other.first, other.second, own); });
  }
  return !others.empty() && std::ranges::all_of(others, [&](const auto& other) {
    return (!other.second.rank.empty() && other.second.rank != own.rank) || is_held(other.first);
  });
}

}  // namespace

std::string rank_in_job() {
  // Innermost launcher first: srun may start mpirun or torchrun.
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* rank = std::getenv(name);
    if (rank == nullptr || *rank == '\0') continue;
    const char* restarts = std::getenv("TORCHELASTIC_RESTART_COUNT");
    const int restart = restarts == nullptr ? 0 : std::atoi(restarts);
    return fmt::format("{}{}", std::atoi(rank),
                       restart > 0 ? fmt::format(" after restart {}", restart) : "");
  }
  return "";
}

SharedFolder::SharedFolder(fs::path folder, Manifest& manifest)
    : folder_(std::move(folder)),
      manifest_(manifest),
      announcement_(folder_ / manifest_name(manifest.id, kRunningExtension)) {
  create_folder(folder_);
  const Descriptor lock = lock_folder(folder_);
  const auto others = read_others(folder_, manifest, false);
  if (!is_same_job(others, manifest)) require_unused(folder_);
  for (const auto& [file, other] : others) manifest.peers.insert(other.id);
  write_manifest(announcement_, manifest);
  sign_of_life_ = Descriptor(open(announcement_.c_str(), O_RDWR | O_CLOEXEC));
  flock(sign_of_life_.get(), LOCK_EX);
}

void SharedFolder::withdraw() const { std::remove(announcement_.c_str()); }

void SharedFolder::save() {
  // The program may have cleared its output folder.
  create_folder(folder_);
  for (const fs::path& file : manifest_files(folder_)) {
    const std::string id = id_in_name(file);
    if (!id.empty() && id != manifest_.id) manifest_.peers.insert(id);
  }
  write_manifest(folder_ / manifest_name(manifest_.id), manifest_);
}

void SharedFolder::leave() {
  save();
  withdraw();
  if (manifest_.peers.empty()) {
    move_if_free(folder_ / manifest_name(manifest_.id), folder_ / kManifestFile);
  }
}

bool SharedFolder::has_company() const {
  return std::ranges::any_of(read_others(folder_, manifest_, true), [&](const auto& other) {
    return may_be_running(other.first, other.second, manifest_);
  });
}

}  // namespace stallmap::trace
