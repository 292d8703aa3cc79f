// What ran, and who asked for it, whether or not anything stalled.

#include <unordered_map>

#include "trace/analysis/analysis.hpp"
#include "trace/saved/demangle.hpp"

namespace stallmap::trace {
namespace {

const NameCache::Entry kNoCall{{"the driver"}};

double duration(Nanoseconds start, Nanoseconds end) {
  return static_cast<double>(Interval{start, end}.length());
}

}  // namespace

void Analysis::add_transfers(const Context& context) {
  const Process& process = context.process;
  const auto site_of = [&](const auto& record, WorkKind kind) -> TransferSite& {
    const CallRecord* call = process.call(record.correlation);
    const NameCache::Entry& entry = call != nullptr ? context.name_cache.entry(*call) : kNoCall;
    TransferSite& site = slot(transfers_, entry.key, kind, record.source, record.destination);
    if (site.what.empty()) {
      site = {entry.place, kind == WorkKind::kCopy ? "copy" : "memset", record.source,
              record.destination};
    }
    return site;
  };
  for (const WorkRecord& work : process.work) {
    if (work.kind == WorkKind::kKernel || period_.excludes({work.start, work.end})) continue;
    TransferSite& site = site_of(work, work.kind);
    ++site.count;
    site.bytes += work.name_or_bytes;
    site.gpu_time += duration(work.start, work.end);
  }
  for (const BatchRecord& batch : process.batches) {
    const CallRecord* call = process.call(batch.correlation);
    if (call != nullptr && period_.excludes({call->start, process.end_of(*call)})) continue;
    site_of(batch, WorkKind::kCopy).count += batch.copies - 1;  // its WorkRecord counted one
  }
}

void Analysis::add_launches(const Context& context) {
  if (findings_.wanted_kernel.empty()) return;
  const Process& process = context.process;
  std::unordered_map<ContentId, std::string> matching;  // empty for other kernels
  const auto count = [&](ContentId kernel, const CallRecord* call) {
    if (call != nullptr && period_.excludes({call->start, process.end_of(*call)})) return;
    const auto [name, is_new] = matching.try_emplace(kernel);
    if (is_new) {
      const std::string spelled = demangle(process.text(kernel));
      if (kernel_matches(process.text(kernel), spelled, findings_.wanted_kernel))
        name->second = spelled;
    }
    if (name->second.empty()) return;
    const NameCache::Entry& entry = call != nullptr ? context.name_cache.entry(*call) : kNoCall;
    LaunchSite& site = slot(launches_, name->second, entry.key);
    if (site.count == 0) site = {name->second, entry.place};
    ++site.count;
  };
  if (!process.light) {
    for (const WorkRecord& work : process.work) {
      if (work.kind == WorkKind::kKernel) count(work.name_or_bytes, process.call(work.correlation));
    }
  } else if (findings_.wanted_kernel == manifest_->callers) {
    for (const CallRecord& call : process.calls) count(process.origin(call.origin).kernel, &call);
  }
}

void Analysis::add_managed(const Context& context) {
  const std::string none;
  for (const ManagedRecord& record : context.process.managed) {
    if (record.kind == ManagedKind::kNotCounted || period_.excludes({record.start, record.end}))
      continue;
    const WorkRecord* kernel = record.kind == ManagedKind::kCpuFault
                                   ? nullptr
                                   : context.work.kernel_running_at(record.start);
    const std::string& during = kernel != nullptr ? context.name_cache.name(*kernel) : none;
    ManagedTraffic& traffic = slot(managed_, record.kind, during);
    if (traffic.count == 0) traffic = {record.kind, during};
    const bool is_fault = record.kind <= ManagedKind::kGpuFault;
    traffic.count += is_fault ? record.amount : 1;
    traffic.bytes += is_fault ? 0 : record.amount;
    traffic.time += duration(record.start, record.end);
  }
}

}  // namespace stallmap::trace
