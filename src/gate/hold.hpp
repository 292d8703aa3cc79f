#pragma once

#include <functional>
#include <optional>

#include "cuda/buffer.hpp"
#include "gate/kernel.hpp"
#include "support/clock.hpp"

namespace stallmap {

/// What it takes to hold streams of the current context: see Hold.
class Gate {
 public:
  Gate();

  /// Throws Unsupported if a launch returns only when its kernel has ended.
  void require_asynchronous_launches();

 private:
  friend class Hold;

  [[nodiscard]] kernels::GateFlags& flags() const;
  void launch(Micros life, cudaStream_t stream) const;

  Buffer flags_{Memory::pinned, sizeof(kernels::GateFlags)};
  std::uint64_t ticket_ = 0;
  std::optional<bool> launch_blocks_;
};

/// Keeps a stream busy with a one-thread kernel until it is opened, destroyed, or two seconds old.
class Hold {
 public:
  /// Returns once the kernel runs. Throws Unsupported if launches are synchronous.
  Hold(Gate& gate, cudaStream_t stream);
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { open(); }

  /// Holds another stream too. If it shares a hardware queue, its kernel may wait its turn.
  void extend_to(cudaStream_t stream) const;

  /// From any thread. Makes no CUDA call, since a waiting call may own the driver's locks.
  void open() const;

  /// Runs `action`. If it is stuck for `patience`, opens to let it finish and returns true.
  [[nodiscard]] bool blocks(Micros patience, const std::function<void()>& action) const;

  /// Opens and drains the device. Throws if the kernel had given up, which voids what was seen.
  void finish() const;

 private:
  Gate& gate_;
};

}  // namespace stallmap
