#include "host/busy_host.hpp"

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "support/file.hpp"

namespace stallmap {

// A quarter of the CPUs, and more than stallmap's own parent and the driver's threads come to.
BusyHost::BusyHost(std::filesystem::path loadavg, LoadMemory memory)
    : loadavg_(std::move(loadavg)),
      memory_(memory),
      spell_threads_(std::max(3U, std::thread::hardware_concurrency() / 4)) {}

bool BusyHost::looks_busy() {
  // The fourth field is no average: it counts the threads that can run at this instant.
  std::size_t running = 0;
  std::sscanf(read_text(loadavg_).c_str(), "%*s %*s %*s %zu", &running);
  memory_.fewest_running = std::min(memory_.fewest_running, running);
  return running >= memory_.fewest_running + spell_threads_;
}

bool BusyHost::in_spell() {
  if (!looks_busy() || memory_.patience_us <= 0) return false;
  // A case's own threads take a moment to end.
  pause_for(Micros(500));
  return looks_busy();
}

void BusyHost::wait_out_spell() {
  for (const Stopwatch waited; waited.us() < memory_.longest_wait_us && in_spell();) {
    memory_.patience_us -=
        time_us([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); });
  }
}

}  // namespace stallmap
