#include "gate/hold.hpp"

#include <cstring>

#include "cuda/check.hpp"
#include "gate/watcher.hpp"
#include "support/errors.hpp"

namespace stallmap {
namespace {

using std::chrono::milliseconds;

constexpr auto kLife = milliseconds(1950);

constexpr const char* kSynchronous =
    "kernel launches are synchronous, as under CUDA_LAUNCH_BLOCKING=1, so no stream can be held";
constexpr const char* kNeverStarts =
    "a kernel did not start until it was waited for, as can happen on WSL2 or on a GPU that "
    "others keep busy, so no stream can be held";

bool crowding_expected = false;

}  // namespace

void Gate::expect_crowding() { crowding_expected = true; }

bool Gate::crowded() const {
  return crowding_expected || (flags().displaced > 0 && flags().displaced + 2 > ticket_);
}

Gate::Gate() { std::memset(flags_.view().data, 0, flags_.view().size); }

kernels::GateFlags& Gate::flags() const {
  return *reinterpret_cast<kernels::GateFlags*>(flags_.view().data);
}

void Gate::launch(Micros life, cudaStream_t stream) const {
  check(kernels::gate(reinterpret_cast<kernels::GateFlags*>(flags_.view().on_device), ticket_,
                      static_cast<std::uint64_t>(life.count() * 1000), stream));
}

// Makes no CUDA call, which could be what sends the kernel on its way.
bool Gate::starts_within(Micros limit) const {
  return spin_until([&] { return flags().started == ticket_; }, limit);
}

// Tried, not read from the environment: debuggers and profilers make launches synchronous too.
void Gate::require_asynchronous_launches() {
  if (!obstacle_) {
    ++ticket_;
    launch(milliseconds(400), cudaStreamLegacy);
    const char* obstacle = flags().expired == ticket_ ? kSynchronous
                           : starts_within(kLife)     ? ""
                                                      : kNeverStarts;
    flags().opened = ticket_;
    drain();
    obstacle_ = obstacle;
  }
  if (!obstacle_->empty()) throw Unsupported(*obstacle_);
}

Hold::Hold(Gate& gate, cudaStream_t stream) : gate_(gate) {
  gate.require_asynchronous_launches();
  first_ticket_ = ++gate.ticket_;
  gate.launch(kLife, stream);
  if (!gate.starts_within(kLife)) {
    open();
    // If the cause is a fault in earlier work, this reports that instead.
    drain();
    throw Unsupported(kNeverStarts);
  }
}

void Hold::extend_to(cudaStream_t stream) const { gate_.launch(kLife, stream); }

void Hold::add_second_gate(cudaStream_t stream) const {
  ++gate_.ticket_;
  gate_.launch(kLife, stream);
}

bool Hold::advance_to_second_gate(Micros limit) const {
  gate_.flags().opened = first_ticket_;
  return gate_.starts_within(limit);
}

void Hold::open() const { gate_.flags().opened = gate_.ticket_; }

std::optional<Micros> Hold::outlasted_by(Micros patience,
                                         const std::function<void()>& action) const {
  Clock::time_point opened;
  StallWatcher watcher(patience, [&] {
    opened = Clock::now();
    open();
  });
  action();
  const Clock::time_point returned = Clock::now();
  if (!watcher.stop() || returned < opened) return std::nullopt;
  return returned - opened;
}

bool Hold::blocks(Micros patience, const std::function<void()>& action) const {
  StallWatcher watcher(patience, [this] { open(); });
  action();
  return watcher.stop();
}

void Hold::finish() const {
  open();
  drain();
  if (gate_.flags().expired >= first_ticket_) {
    throw std::runtime_error(
        "the kernel that held the stream timed out, so the trial shows nothing");
  }
}

}  // namespace stallmap
