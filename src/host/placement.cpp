#include "host/placement.hpp"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>

#include <bitset>

#include "host/host_facts.hpp"
#include "support/file.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

namespace stallmap {
namespace {

// The most that Linux can be built for.
constexpr std::size_t kMostNodes = 1024;
constexpr std::size_t kMostCpus = 8192;

Ids common(const Ids& left, const Ids& right) {
  Ids both = left;
  std::erase_if(both, [&](int id) { return !right.contains(id); });
  return both;
}

}  // namespace

Ids parse_ids(const std::string& list) {
  Ids ids;
  for (const auto& range : split(trim(list), ',')) {
    if (range.empty()) continue;
    const Strings ends = split(range, '-');
    for (int id = std::stoi(ends.front()); id <= std::stoi(ends.back()); ++id) ids.insert(id);
  }
  return ids;
}

std::string format_ids(const Ids& ids) {
  Strings ranges;
  for (const int id : ids) {
    if (!ids.contains(id - 1)) {
      ranges.push_back(std::to_string(id));
    } else if (!ids.contains(id + 1)) {
      ranges.back() += "-" + std::to_string(id);
    }
  }
  return join(ranges, ",");
}

Topology Topology::read(const std::filesystem::path& sysfs, const std::string& gpu_pci_bus_id) {
  const auto folder = sysfs / "devices/system/node";
  const auto of_node = [&](int node, const char* file) {
    return trim(read_text(folder / fmt::format("node{}", node) / file));
  };
  Topology topology{.allowed_cpus = parse_ids(process_status("Cpus_allowed_list"))};
  const Ids with_memory = common(parse_ids(read_text(folder / "has_memory")),
                                 parse_ids(process_status("Mems_allowed_list")));
  for (const int node : parse_ids(read_text(folder / "online"))) {
    topology.nodes[node] = {common(parse_ids(of_node(node, "cpulist")), topology.allowed_cpus),
                            with_memory.contains(node)};
  }
  const auto gpu_node = parse_count(
      trim(read_text(sysfs / "bus/pci/devices" / lower_case(gpu_pci_bus_id) / "numa_node")));
  if (gpu_node) topology.gpu_node = static_cast<int>(*gpu_node);
  if (topology.nodes.size() == 1) topology.gpu_node = topology.nodes.begin()->first;
  if (!topology.gpu_node) return topology;
  std::istringstream distances(of_node(*topology.gpu_node, "distance"));
  for (auto& [id, node] : topology.nodes) distances >> node.distance;
  return topology;
}

std::string canonical_numa(const std::string& typed) {
  if (typed == kNear || typed == "far" || typed == "any") return typed;
  if (const auto node = parse_count(typed); node && *node < kMostNodes)
    return std::to_string(*node);
  throw UsageError("'" + typed + "' is not a value of numa. It takes near, far, any or a node's " +
                   "number");
}

Placement find_placement(const Topology& topology, const std::string& numa) {
  const auto on = [&](int id) {
    const Topology::Node& node = topology.nodes.at(id);
    return Placement{node.cpus, node.has_memory ? id : -1};
  };
  Ids usable;
  std::multimap<int, int> by_distance;
  for (const auto& [id, node] : topology.nodes) {
    if (node.cpus.empty()) continue;
    usable.insert(id);
    if (topology.gpu_node) by_distance.emplace(node.distance, id);
  }
  if (numa == "any" || (numa == kNear && by_distance.empty())) return {topology.allowed_cpus};
  if (numa == kNear) return on(by_distance.begin()->second);
  if (numa != "far" && usable.contains(std::stoi(numa))) return on(std::stoi(numa));
  if (numa == "far" && !by_distance.empty() &&
      by_distance.rbegin()->first > by_distance.begin()->first) {
    return on(by_distance.rbegin()->second);
  }
  throw UsageError(fmt::format(
      "There is no numa={} here: the GPU's node is {}, and this process may run on nodes: {}.",
      numa, topology.gpu_node ? std::to_string(*topology.gpu_node) : "unknown",
      usable.empty() ? "unknown" : format_ids(usable)));
}

void move_to(const Placement& placement) {
  std::bitset<kMostCpus> cpus;
  for (const int cpu : placement.cpus) cpus.set(static_cast<std::size_t>(cpu));
  if (syscall(SYS_sched_setaffinity, 0, sizeof cpus, &cpus) != 0) {
    throw_errno("run on CPUs " + format_ids(placement.cpus));
  }
  if (placement.memory_node < 0) return;
  std::bitset<kMostNodes> nodes;
  nodes.set(static_cast<std::size_t>(placement.memory_node));
  // Containers often forbid this call. Pages then go to the node of the CPU that asks: the same.
  syscall(SYS_set_mempolicy, MPOL_PREFERRED, &nodes, nodes.size() + 1);
}

}  // namespace stallmap
