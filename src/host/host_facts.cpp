#include "host/host_facts.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "host/limits.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace stallmap {
namespace {

// A fixed list, because other CUDA_* variables hold paths.
const Strings kSettings = {"CUDA_AUTO_BOOST",
                           "CUDA_DEVICE_DEFAULT_PERSISTING_L2_CACHE_PERCENTAGE_LIMIT",
                           "CUDA_DEVICE_MAX_CONNECTIONS",
                           "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                           "CUDA_DISABLE_PERF_BOOST",
                           "CUDA_FORCE_PRELOAD_LIBRARIES",
                           "CUDA_FORCE_PTX_JIT",
                           "CUDA_GRAPHS_USE_NODE_PRIORITY",
                           "CUDA_LAUNCH_BLOCKING",
                           "CUDA_MANAGED_FORCE_DEVICE_ALLOC",
                           "CUDA_MODULE_DATA_LOADING",
                           "CUDA_MODULE_LOADING",
                           "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
                           "CUDA_SCALE_LAUNCH_QUEUES"};

// The value on the first "key<separator>value" line of a file.
std::string field(const char* path, const std::string& key, char separator = ':') {
  for (const auto& line : split(read_text(path), '\n')) {
    const auto at = line.find(separator);
    if (at != std::string::npos && trim(line.substr(0, at)) == key) {
      return trim(line.substr(at + 1));
    }
  }
  return {};
}

std::string between(const std::string& text, char open, char close) {
  const auto first = text.find(open);
  const auto last = text.rfind(close);
  return first < last && last != std::string::npos ? text.substr(first + 1, last - first - 1) : "";
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::string process_status(const std::string& key) { return field("/proc/self/status", key); }

Json host_facts() {
  utsname system{};
  uname(&system);
  cpu_set_t allowed;
  const bool know_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const auto governor = trim(read_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"));
  const auto huge_pages = read_text("/sys/kernel/mm/transparent_hugepage/enabled");

  Json facts;
  facts["host"] = system.nodename;
  facts["cpu"] = {{"model", or_null(field("/proc/cpuinfo", "model name"))},
                  {"count", know_cpus ? Json(CPU_COUNT(&allowed)) : Json()},
                  {"governor", or_null(governor)}};
  const auto quota = HostLimits().cpu_quota();
  facts["cpu"]["quota"] = quota ? Json(*quota) : Json();
  facts["os"] = {{"name", or_null(between(field("/etc/os-release", "PRETTY_NAME", '='), '"', '"'))},
                 {"kernel", system.release},
                 {"machine", system.machine},
                 {"transparent_huge_pages", or_null(between(huge_pages, '[', ']'))}};
  facts["settings"] = Json::object();
  for (const auto& name : kSettings) {
    if (const char* value = std::getenv(name.c_str())) facts["settings"][name] = value;
  }
  return facts;
}

std::size_t available_host_bytes() { return HostLimits().available_bytes(); }

}  // namespace stallmap
