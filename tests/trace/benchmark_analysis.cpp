// Writes a trace of ten million records in which every third call stalls, then replays it with
// tables and timeline. Exits 1 if that takes over 20 s or 2 GiB.
#include <fmt/format.h>
#include <sys/resource.h>

#include "trace/launch/injection.hpp"
#include "trace/output/trace_folder.hpp"
#include "trace/recorder/origin.hpp"

namespace {

using namespace stallmap::trace;

constexpr std::uint32_t kRecords = 10'000'000;
constexpr std::uint32_t kRecordsPerStep = 5;
constexpr std::uint32_t kStreams = 8;

void write_trace(const std::string& folder) {
  RecordFile file(folder, false);
  enum : std::uint16_t { kLaunch, kCopy, kSynchronize };
  file.append(FunctionRecord{{}, kLaunch, file.define_text("cudaLaunchKernel")});
  file.append(FunctionRecord{{}, kCopy, file.define_text("cudaMemcpyAsync")});
  file.append(FunctionRecord{{}, kSynchronize, file.define_text("cudaStreamSynchronize")});
  RecordWriter calls;
  std::vector<std::pair<ContentId, ContentId>> kernels;  // name and origin
  Nanoseconds time = now();
  for (std::uint32_t step = 0, id = 1; step < kRecords / kRecordsPerStep; ++step, id += 3) {
    if (step < 1000) {
      const std::string name = fmt::format("kernel{}", step);
      kernels.emplace_back(file.define_text(name), capture_origin(file, name));
    }
    const auto [kernel, origin] = kernels[step % kernels.size()];
    const std::uint32_t stream = step % kStreams;
    const Nanoseconds done = time + 60'000 + step % 997 * 100;
    calls.append(file, CallRecord{{}, 1, time, time + 4000, 0, id, kLaunch});
    calls.append(file, CallRecord{{}, 1, time + 5000, time + 9000, origin, id + 1, kCopy});
    calls.append(
        file,
        CallRecord{{}, 1, time + 10'000, done + 5000, origin, id + 2, kSynchronize, 0, 0, stream});
    file.append(WorkRecord{{},
                           id + 1,
                           done - 2000,
                           done,
                           4096,
                           stream,
                           1,
                           0,
                           WorkKind::kCopy,
                           Memory::kDevice,
                           Memory::kPinned});
    file.append(WorkRecord{{}, id, time + 5000, done - 3000, kernel, stream, 1});
    time = done + 6000;
  }
  file.mark_finished();
}

}  // namespace

int main() {
  const TemporaryFolder folder;
  write_trace(folder.path());
  const Nanoseconds start = now();
  Manifest manifest{.ending = Ending{}};
  seal(folder.path(), manifest);
  const Outcome outcome = analyse_trace(open_trace(folder.path(), &manifest), "", folder.path());
  const double seconds = static_cast<double>(now() - start) / 1e9;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double gibibytes = static_cast<double>(usage.ru_maxrss) / (1 << 20);
  fmt::print("{} records, {} stalls: {:.1f} s, {:.2f} GiB\n", outcome.findings.records,
             outcome.findings.stalls.at(0).durations.values.size(), seconds, gibibytes);
  return outcome.write_error.empty() && seconds <= 20 && gibibytes <= 2 ? 0 : 1;
}
