#include "host/work_counter.hpp"

#ifdef __x86_64__

#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>
#include <utility>

#include "host/host_facts.hpp"
#include "support/clock.hpp"

namespace stallmap {
namespace {

constexpr greg_t kTrapFlag = 0x100;
// For hosts where a step is far slower than usual, as under a sandbox's own kernel.
constexpr auto kLongestCount = std::chrono::seconds(2);

struct Stepping {
  WorkCount count;
  std::size_t steps = 0;
  greg_t last_address = 0;
  Stopwatch spent;
  const char* why_stopped = nullptr;
} stepping;

const char* obstacle_in_system_call(const greg_t* registers) {
  switch (registers[REG_RAX]) {
    case SYS_futex: {
      const greg_t operation = registers[REG_RSI] & FUTEX_CMD_MASK;
      return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? "it waits" : nullptr;
    }
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return "it waits";
    case SYS_sched_yield:
      return "it spins";
    // A trap that is blocked kills the process, and a new thread would inherit the flag.
    case SYS_rt_sigprocmask:
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
      return "it starts a thread or blocks signals";
    default:
      return nullptr;
  }
}

// The kernel's clock functions start again whenever a timer tick falls into them.
bool in_kernels_library(greg_t address) {
  constexpr greg_t kSize = 0x2000;
  static const auto start = static_cast<greg_t>(getauxval(AT_SYSINFO_EHDR));
  return address >= start && address < start + kSize;
}

// Judges the instruction that is about to run.
const char* step(const greg_t* registers) {
  if (++stepping.steps > kMostSteps) return "it spins, or has too many instructions to count";
  if (stepping.spent.elapsed() > kLongestCount) return "it waits, or counting is too slow here";
  const greg_t address = registers[REG_RIP];
  // A string instruction traps after each repeat.
  if (std::exchange(stepping.last_address, address) == address) return nullptr;
  if (in_kernels_library(address)) return nullptr;
  ++stepping.count.instructions;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* code = reinterpret_cast<const unsigned char*>(address);
  const bool is_pause = code[0] == 0xf3 && code[1] == 0x90;
  if (is_pause) return "it spins";
  const bool is_system_call = code[0] == 0x0f && code[1] == 0x05;
  if (!is_system_call) return nullptr;
  ++stepping.count.system_calls;
  return obstacle_in_system_call(registers);
}

void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  stepping.why_stopped = step(registers);
  if (stepping.why_stopped != nullptr) registers[REG_EFL] &= ~kTrapFlag;
}

// The flags are pushed below the red zone, in which the compiler may keep values.
void set_trap_flag(bool on) {
  asm volatile(
      "lea -128(%%rsp), %%rsp\n pushfq\n andq %0, (%%rsp)\n orq %1, (%%rsp)\n popfq\n"
      "lea 128(%%rsp), %%rsp"
      :
      : "i"(~kTrapFlag), "r"(on ? kTrapFlag : 0)
      : "memory", "cc");
}

[[gnu::noinline]] Stepping step_through(const std::function<void()>& action) {
  stepping = {};
  set_trap_flag(true);
  try {
    action();
  } catch (...) {
    set_trap_flag(false);
    throw;
  }
  set_trap_flag(false);
  return stepping;
}

// Gives the instructions that counting itself adds.
std::expected<std::size_t, std::string> start_counting() {
  if (process_status("TracerPid") != "0") return std::unexpected("a debugger is attached");
  struct sigaction handler = {};
  handler.sa_sigaction = on_trap;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &handler, nullptr);
  // A blocked signal is inherited from whoever started stallmap.
  sigaddset(&handler.sa_mask, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &handler.sa_mask, nullptr);
  const std::size_t own = step_through([] {}).count.instructions;
  if (own == 0) return std::unexpected("this system cannot single-step");
  return own;
}

}  // namespace

std::expected<WorkCount, std::string> count_work(const std::function<void()>& action) {
  static const auto own_instructions = start_counting();
  if (!own_instructions) {
    action();
    return std::unexpected(own_instructions.error());
  }
  Stepping found = step_through(action);
  if (found.why_stopped != nullptr) return std::unexpected(found.why_stopped);
  found.count.instructions -= std::min(*own_instructions, found.count.instructions);
  return found.count;
}

}  // namespace stallmap

#else

std::expected<stallmap::WorkCount, std::string> stallmap::count_work(
    const std::function<void()>& action) {
  action();
  return std::unexpected("counting needs an x86-64 processor");
}

#endif
