#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cuda/buffer.hpp"
#include "gate/kernel.hpp"
#include "support/clock.hpp"

namespace stallmap {

/// What it takes to hold streams of the current context: see Hold.
class Gate {
 public:
  Gate();

  /// Throws Unsupported if a launch returns only when its kernel has ended, or if the kernel does
  /// not start until it is waited for.
  void require_asynchronous_launches();

  /// For when it is known from elsewhere that another process is using the GPU.
  static void expect_crowding();
  /// Whether that is so, or one of the last two holds was displaced from the GPU.
  [[nodiscard]] bool crowded() const;

 private:
  friend class Hold;

  [[nodiscard]] kernels::GateFlags& flags() const;
  void launch(Micros life, cudaStream_t stream) const;
  [[nodiscard]] bool starts_within(Micros limit) const;

  Buffer flags_{Memory::pinned, sizeof(kernels::GateFlags)};
  std::uint64_t ticket_ = 0;
  // Once tried: why no stream can be held, or empty.
  std::optional<std::string> obstacle_;
};

/// Keeps a stream busy with a one-thread kernel until it is opened, destroyed, or two seconds old.
class Hold {
 public:
  /// Returns once the kernel runs. Throws Unsupported if launches are synchronous, or if it
  /// does not start.
  Hold(Gate& gate, cudaStream_t stream);
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { open(); }

  /// Holds another stream too. If it shares a hardware queue, its kernel may wait its turn.
  void extend_to(cudaStream_t stream) const;

  /// Queues a second gate in the held stream, behind whatever has been put there since the first.
  void add_second_gate(cudaStream_t stream) const;

  /// Opens the first gate alone, from any thread. True once the second has taken over.
  [[nodiscard]] bool advance_to_second_gate(Micros limit) const;

  /// From any thread. Makes no CUDA call, since a waiting call may own the driver's locks.
  void open() const;

  /// Runs `action`. If it is stuck for `patience`, opens to let it finish and returns true.
  [[nodiscard]] bool blocks(Micros patience, const std::function<void()>& action) const;

  /// As `blocks`, but gives how long `action` went on after the opening, if it did at all.
  [[nodiscard]] std::optional<Micros> outlasted_by(Micros patience,
                                                   const std::function<void()>& action) const;

  /// Opens and drains the device. Throws if the kernel had given up, which voids what was seen.
  void finish() const;

 private:
  Gate& gate_;
  std::uint64_t first_ticket_;
};

}  // namespace stallmap
