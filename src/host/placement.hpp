#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace stallmap {

using Ids = std::set<int>;

/// Reads the kernel's way of listing CPUs or nodes: "0-3,8".
Ids parse_ids(const std::string& list);
std::string format_ids(const Ids& ids);

/// The machine's NUMA nodes, as far as this process may use them.
struct Topology {
  struct Node {
    Ids cpus;
    bool has_memory = false;
    /// From the GPU's node, as the firmware gives it.
    int distance = 0;
  };

  std::map<int, Node> nodes;
  std::optional<int> gpu_node;
  Ids allowed_cpus;

  static Topology read(const std::filesystem::path& sysfs, const std::string& gpu_pci_bus_id);
};

/// Where a worker runs.
struct Placement {
  Ids cpus;
  /// Negative where memory is left to the kernel.
  int memory_node = -1;
};

constexpr const char* kNear = "near";

/// Throws UsageError unless `numa` is `near`, `far`, `any` or a number. Gives its one spelling.
std::string canonical_numa(const std::string& typed);

/// Throws UsageError if the machine has no such place.
Placement find_placement(const Topology& topology, const std::string& numa);

/// Moves this thread, and so the threads and processes that it starts later.
void move_to(const Placement& placement);

}  // namespace stallmap
