// Gives ten driver functions a little extra work, as a real slowdown for the comparison to find:
//
//   LD_AUDIT=$PWD/libslowed_driver.so stallmap run
//
// The runtime takes every driver function from cuGetProcAddress, and that from dlsym. LD_PRELOAD
// does not reach a dlsym on a handle; the loader's audit interface does.
#include <link.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace {

// No function here has more than six arguments, all integers or pointers, so one type forwards all.
using Word = std::uintptr_t;
using Function = int (*)(Word, Word, Word, Word, Word, Word);

struct Slowed {
  std::string_view name;
  int rounds;  // Of about a nanosecond each. No two are alike, so the counts tell them apart.
};

constexpr std::array<Slowed, 10> kSlowed{{{"cuPointerGetAttributes", 150},
                                          {"cuStreamIsCapturing", 100},
                                          {"cuEventQuery", 200},
                                          {"cuStreamQuery", 250},
                                          {"cuEventElapsedTime", 900},
                                          {"cuStreamWaitEvent", 600},
                                          {"cuMemAllocAsync", 1000},
                                          {"cuMemFreeAsync", 1100},
                                          {"cuGraphLaunch", 1400},
                                          {"cuMemsetD8Async", 2000}}};
constexpr int kLookup = -1;  // In place of rounds, for cuGetProcAddress itself.

// One for each version and default stream of a function.
struct Slot {
  std::atomic<Function> real;
  std::atomic<int> rounds;
};
constexpr std::size_t kSlots = 64;
std::array<Slot, kSlots> slots;

void* wrapped(std::string_view name, void* real);

template <std::size_t kSlot>
int forward(Word a, Word b, Word c, Word d, Word e, Word f) {
  const int rounds = slots[kSlot].rounds;
  Word value = a;
  for (int round = 0; round < rounds; ++round) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
  const int status = slots[kSlot].real.load()(a, b, c, d, e, f);
  if (rounds == kLookup && status == 0) {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    void*& found = *reinterpret_cast<void**>(b);
    found = wrapped(reinterpret_cast<const char*>(a), found);
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return status;
}

constexpr auto kForwarders = []<std::size_t... kSlot>(std::index_sequence<kSlot...>) {
  return std::array<Function, kSlots>{&forward<kSlot>...};
}(std::make_index_sequence<kSlots>{});

void* wrapped(std::string_view name, void* real) {
  int rounds = name.starts_with("cuGetProcAddress") ? kLookup : 0;
  for (const Slowed& slowed : kSlowed) rounds = slowed.name == name ? slowed.rounds : rounds;
  if (rounds == 0 || real == nullptr) return real;
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    Function held = nullptr;
    const auto wanted = reinterpret_cast<Function>(real);
    if (slots[slot].real.compare_exchange_strong(held, wanted) || held == wanted) {
      slots[slot].rounds = rounds;
      return reinterpret_cast<void*>(kForwarders[slot]);
    }
  }
  __builtin_trap();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
extern "C" {

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(link_map* object, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  const bool driver = std::string_view(object->l_name).contains("libcuda.so");
  return driver ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*from*/,
                       uintptr_t* /*to*/, unsigned* /*flags*/, const char* name) {
  if (!std::string_view(name).starts_with("cuGetProcAddress")) return symbol->st_value;
  return reinterpret_cast<uintptr_t>(wrapped(name, reinterpret_cast<void*>(symbol->st_value)));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
