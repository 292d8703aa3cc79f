#include "host/limits.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <utility>

#include "support/file.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

namespace stallmap {
namespace {

namespace fs = std::filesystem;

// The word that follows `key` in a file.
std::string word_after(const fs::path& file, const std::string& key) {
  std::istringstream words(read_text(file));
  std::string word;
  while (words >> word) {
    if (word == key && words >> word) return word;
  }
  return {};
}

// Nothing for "max", for -1 and for a missing file.
std::optional<std::size_t> number_in(const fs::path& file) {
  return parse_count(trim(read_text(file)));
}

// mountinfo writes a space as \040.
fs::path unescaped(const std::string& text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escape = text[at] == '\\' && at + 3 < text.size();
    plain += escape ? static_cast<char>(std::stoi(text.substr(at + 1, 3), nullptr, 8)) : text[at];
    if (escape) at += 3;
  }
  return plain;
}

// This process's group in the hierarchy of version 1 that has `controller`, or with none named, in
// that of version 2.
std::optional<fs::path> own_group(const fs::path& proc, const std::string& controller) {
  for (const auto& line : split(read_text(proc / "self/cgroup"), '\n')) {
    const Strings parts = split(line, ':');
    if (parts.size() >= 3 && contains(split(parts[1], ','), controller)) {
      return line.substr(parts[0].size() + parts[1].size() + 2);
    }
  }
  return {};
}

// The folders of this process's group and of those above it, as far up as is mounted here.
std::vector<fs::path> groups_of(const fs::path& proc, const std::string& controller) {
  const auto version_1 = own_group(proc, controller);
  const auto group = version_1 ? version_1 : own_group(proc, "");
  std::vector<fs::path> folders;
  if (!group) return folders;
  for (const auto& line : split(read_text(proc / "self/mountinfo"), '\n')) {
    // ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS
    const Strings fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool holds_it = version_1
                              ? type == "cgroup" && contains(split(fields.back(), ','), controller)
                              : type == "cgroup2";
    if (!holds_it) continue;
    const fs::path below = group->lexically_relative(unescaped(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = unescaped(fields[4]);
    add_unique(folders, folder);
    for (const auto& part : below) {
      if (part != ".") add_unique(folders, folder /= part);
    }
  }
  return folders;
}

std::optional<double> quota_of(const fs::path& group) {
  const Strings both = split(trim(read_text(group / "cpu.max")), ' ');
  const bool version_2 = both.size() == 2;
  const auto quota = version_2 ? parse_count(both[0]) : number_in(group / "cpu.cfs_quota_us");
  const auto period = version_2 ? parse_count(both[1]) : number_in(group / "cpu.cfs_period_us");
  if (!quota || period.value_or(0) == 0) return {};
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

std::size_t room_in(const fs::path& group) {
  std::size_t limit = SIZE_MAX;
  // Above memory.high a process is not killed, but it is held back until no timing means anything.
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    limit = std::min(limit, number_in(group / file).value_or(SIZE_MAX));
  }
  if (limit == SIZE_MAX) return limit;
  const auto version_2 = number_in(group / "memory.current");
  std::size_t used =
      version_2 ? *version_2 : number_in(group / "memory.usage_in_bytes").value_or(0);
  // The kernel drops cached files before it kills.
  for (const std::string cache : {"active_file", "inactive_file"}) {
    const std::string bytes =
        word_after(group / "memory.stat", (version_2 ? "" : "total_") + cache);
    used -= std::min(used, parse_count(bytes).value_or(0));
  }
  return limit - std::min(limit, used);
}

}  // namespace

HostLimits::HostLimits(fs::path proc)
    : proc_(std::move(proc)),
      memory_groups_(groups_of(proc_, "memory")),
      cpu_groups_(groups_of(proc_, "cpu")) {
  std::erase_if(cpu_groups_, [](const fs::path& group) { return !quota_of(group); });
}

std::size_t HostLimits::available_bytes() const {
  const auto kib = parse_count(word_after(proc_ / "meminfo", "MemAvailable:"));
  std::size_t room = kib ? *kib * KiB : SIZE_MAX;
  for (const auto& group : memory_groups_) room = std::min(room, room_in(group));
  return room;
}

std::optional<double> HostLimits::cpu_quota() const {
  std::optional<double> tightest;
  for (const auto& group : cpu_groups_) {
    if (const auto quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

std::size_t HostLimits::usable_cpus() const {
  cpu_set_t allowed;
  // It fails only with more CPUs than the set can hold.
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  auto cpus = static_cast<std::size_t>(known ? CPU_COUNT(&allowed) : CPU_SETSIZE);
  if (const auto quota = cpu_quota()) cpus = std::min(cpus, static_cast<std::size_t>(*quota));
  return std::max<std::size_t>(cpus, 1);
}

std::size_t HostLimits::times_throttled() const {
  std::size_t times = 0;
  for (const auto& group : cpu_groups_) {
    times += parse_count(word_after(group / "cpu.stat", "nr_throttled")).value_or(0);
  }
  return times;
}

}  // namespace stallmap
