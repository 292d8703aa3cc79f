#include "gate/hold.hpp"

#include <cstring>

#include "cuda/check.hpp"
#include "gate/watcher.hpp"
#include "support/errors.hpp"

namespace stallmap {
namespace {

using std::chrono::milliseconds;

constexpr auto kLife = milliseconds(1950);

}  // namespace

Gate::Gate() { std::memset(flags_.view().data, 0, flags_.view().size); }

kernels::GateFlags& Gate::flags() const {
  return *reinterpret_cast<kernels::GateFlags*>(flags_.view().data);
}

void Gate::launch(Micros life, cudaStream_t stream) const {
  check(kernels::gate(reinterpret_cast<kernels::GateFlags*>(flags_.view().on_device), ticket_,
                      static_cast<std::uint64_t>(life.count() * 1000), stream));
}

// Tried, not read from the environment: debuggers and profilers make launches synchronous too.
void Gate::require_asynchronous_launches() {
  if (!launch_blocks_) {
    ++ticket_;
    launch(milliseconds(400), cudaStreamLegacy);
    launch_blocks_ = flags().expired == ticket_;
    flags().opened = ticket_;
    drain();
  }
  if (*launch_blocks_) {
    throw Unsupported(
        "kernel launches are synchronous, as under CUDA_LAUNCH_BLOCKING=1, so no stream can be "
        "held");
  }
}

Hold::Hold(Gate& gate, cudaStream_t stream) : gate_(gate) {
  gate.require_asynchronous_launches();
  ++gate.ticket_;
  gate.launch(kLife, stream);
  if (!spin_until([&] { return gate.flags().started == gate.ticket_; }, kLife)) {
    open();
    throw std::runtime_error("the kernel that should hold the stream did not start");
  }
}

void Hold::extend_to(cudaStream_t stream) const { gate_.launch(kLife, stream); }

void Hold::open() const { gate_.flags().opened = gate_.ticket_; }

bool Hold::blocks(Micros patience, const std::function<void()>& action) const {
  StallWatcher watcher(patience, [this] { open(); });
  action();
  return watcher.stop();
}

void Hold::finish() const {
  open();
  drain();
  if (gate_.flags().expired == gate_.ticket_) {
    throw std::runtime_error(
        "the kernel that held the stream timed out, so the trial shows nothing");
  }
}

}  // namespace stallmap
