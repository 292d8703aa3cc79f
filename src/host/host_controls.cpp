#include "host/host_controls.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "support/clock.hpp"
#include "support/file.hpp"
#include "support/size.hpp"
#include "support/statistics.hpp"

namespace stallmap {
namespace {

// Within the usual limit on locked memory.
constexpr std::size_t kPageBytes = 4 * MiB;

void time_system_calls(Series& times) {
  times.add(time_us([] {
    for (int call = 0; call < 1000; ++call) getppid();
  }));
}

void time_fresh_pages(Series& faulting, Series& locking) {
  void* pages =
      mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw_errno("allocate host memory");
  faulting.add(time_us([&] {
    for (std::size_t at = 0; at < kPageBytes; at += 4 * KiB) {
      static_cast<volatile char*>(pages)[at] = 1;
    }
  }));
  const Stopwatch watch;
  if (mlock(pages, kPageBytes) == 0) locking.add(watch.us());
  munmap(pages, kPageBytes);
}

}  // namespace

double HostControls::read_memory_gbps() {
  constexpr std::size_t kBytes = 64 * MiB;
  constexpr std::size_t kPiece = 256 * KiB;
  buffer_.resize(kBytes + kPiece, 1);
  char* staging = &buffer_[kBytes];
  const Stopwatch watch;
  for (std::size_t at = 0; at < kBytes; at += kPiece) std::copy_n(&buffer_[at], kPiece, staging);
  return gbps(kBytes, watch.us());
}

HostControls::Reading HostControls::read(const Placement& placement) {
  const auto measure = [&] {
    move_to(placement);
    Reading reading{read_memory_gbps()};
    std::map<std::string, Series> times;
    for (int round = 0; round < 3; ++round) {
      time_system_calls(times["syscall_us"]);
      time_fresh_pages(times["fault_us"], times["lock_us"]);
    }
    for (const auto& [name, series] : times) {
      if (!series.values.empty()) reading.microseconds[name] = series.median();
    }
    return reading;
  };
  return std::async(std::launch::async, measure).get();
}

}  // namespace stallmap
