#include "host/limits.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <string>

#include "support/size.hpp"

namespace stallmap {
namespace {

namespace fs = std::filesystem;

/// A made-up /proc, and control groups in the folder "cg roup" beside it.
class Limits : public testing::Test {
 protected:
  void SetUp() override { write("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   67108864 kB"); }
  void TearDown() override { fs::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << "\n";
  }
  void write(const std::string& name, std::size_t number) const {
    write(name, std::to_string(number));
  }

  [[nodiscard]] std::string mount(const std::string& top, const std::string& folder,
                                  const std::string& kind) const {
    return "30 20 0:26 " + top + " " + root_.string() + "/cg\\040roup" + folder +
           " rw shared:4 - " + kind + "\n";
  }

  void join_version_2(const std::string& group, const std::string& top = "/") const {
    write("proc/self/cgroup", "0::" + group);
    write("proc/self/mountinfo", mount(top, "", "cgroup2 cgroup2 rw,nsdelegate"));
  }

  [[nodiscard]] HostLimits limits() const { return HostLimits(root_ / "proc"); }

 private:
  fs::path root_ = fs::temp_directory_path() / ("stallmap-limits-" + std::to_string(getpid()));
};

TEST_F(Limits, WithoutControlGroupsTheMachineIsTheLimit) {
  EXPECT_EQ(limits().available_bytes(), 64 * GiB);
  EXPECT_FALSE(limits().cpu_quota());
  EXPECT_GE(limits().usable_cpus(), 1U);
}

TEST_F(Limits, TheTightestGroupAboveCountsAtAnyDepth) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    std::string group = "/round" + std::to_string(round);
    std::size_t room = 64 * GiB;
    std::optional<double> quota;
    for (int depth = 0; depth <= round % 5; ++depth) {
      group += "/job:step";
      const std::size_t limit = (1 + random() % 99) * GiB;
      const std::size_t used = random() % 1000 * MiB;
      const std::size_t tenths = 1 + random() % 99;
      const bool limited = random() % 2 == 0;
      write("cg roup" + group + "/memory.max", limited ? std::to_string(limit) : "max");
      write("cg roup" + group + "/memory.current", used);
      write("cg roup" + group + "/cpu.max",
            (limited ? std::to_string(tenths * 5000) : "max") + " 50000");
      if (!limited) continue;
      room = std::min(room, limit - used);
      quota = std::min(quota.value_or(99), static_cast<double>(tenths) / 10);
    }
    join_version_2(group);
    ASSERT_EQ(limits().available_bytes(), room) << round;
    ASSERT_EQ(limits().cpu_quota(), quota) << round;
  }
}

TEST_F(Limits, CachedFilesAreNoUseAndMemoryHighIsALimit) {
  join_version_2("/");
  write("cg roup/memory.max", 8 * GiB);
  write("cg roup/memory.high", 4 * GiB);
  write("cg roup/memory.current", 5 * GiB);
  EXPECT_EQ(limits().available_bytes(), 0U);
  write("cg roup/memory.stat", "file 9\ninactive_file 3221225472\nactive_file 1073741824");
  EXPECT_EQ(limits().available_bytes(), 3 * GiB);
}

TEST_F(Limits, AContainerSeesItsOwnGroupAsTheTop) {
  join_version_2("/docker/abc/inner", "/docker/abc");
  write("cg roup/inner/memory.max", 2 * GiB);
  EXPECT_EQ(limits().available_bytes(), 2 * GiB);
  write("cg roup/memory.max", GiB);
  join_version_2("/docker/other", "/docker/abc");
  EXPECT_EQ(limits().available_bytes(), 64 * GiB);
}

TEST_F(Limits, Version1HasAHierarchyForEachController) {
  write("proc/self/cgroup", "5:cpuset:/x\n4:memory:/slurm/job\n3:cpu,cpuacct:/user\n0::/");
  write("proc/self/mountinfo", mount("/", "/cpuset", "cgroup cgroup rw,cpuset") +
                                   mount("/", "/memory", "cgroup cgroup rw,memory") +
                                   mount("/", "/cpu", "cgroup cgroup rw,cpu,cpuacct") +
                                   mount("/", "/unified", "cgroup2 cgroup2 rw"));
  write("cg roup/memory/slurm/job/memory.limit_in_bytes", "9223372036854771712");
  write("cg roup/memory/slurm/memory.limit_in_bytes", 4 * GiB);
  write("cg roup/memory/slurm/memory.usage_in_bytes", 3 * GiB);
  write("cg roup/memory/slurm/memory.stat", "inactive_file 0\ntotal_inactive_file 1073741824");
  write("cg roup/cpu/cpu.cfs_quota_us", "-1");
  write("cg roup/cpu/cpu.cfs_period_us", 100'000);
  write("cg roup/cpu/user/cpu.cfs_quota_us", 150'000);
  write("cg roup/cpu/user/cpu.cfs_period_us", 100'000);
  write("cg roup/cpu/user/cpu.stat", "nr_periods 9\nnr_throttled 7\nthrottled_time 5");
  EXPECT_EQ(limits().available_bytes(), 2 * GiB);
  EXPECT_EQ(limits().cpu_quota(), 1.5);
  EXPECT_EQ(limits().times_throttled(), 7U);
}

TEST_F(Limits, UsableCpusAreWholeOnesWithinQuotaAndAffinity) {
  const std::size_t by_affinity = limits().usable_cpus();
  join_version_2("/");
  for (const auto& [quota, cpus] : {std::pair<std::string, std::size_t>{"20000 100000", 1},
                                    {"199000 100000", 1},
                                    {"9999000 1000", by_affinity}}) {
    write("cg roup/cpu.max", quota);
    EXPECT_EQ(limits().usable_cpus(), cpus) << quota;
  }
}

}  // namespace
}  // namespace stallmap
