#pragma once

#include <map>

#include "cuda/buffer.hpp"
#include "cuda/handles.hpp"
#include "kernels/pattern.hpp"

namespace stallmap {

/// A worker's context, and the streams and buffers that its cases share because making them is
/// slow.
class Rig {
 public:
  /// Throws UsageError if no context can be made: then no case can be measured.
  Rig();

  /// The `index`th stream of a kind; there is only one of each default stream.
  cudaStream_t stream(StreamKind kind, std::size_t index = 0);

  /// Valid until the same kind and slot are asked for with more bytes.
  View buffer(Memory kind, std::size_t slot, std::size_t bytes);

  /// One that no buffer holds yet.
  Pattern fresh_pattern() { return {next_seed_ += 0x1234'5678'9abd}; }

  [[nodiscard]] const Flag& flag() const { return flag_; }

  /// How many blocks of the spinning kernels leave no room for another.
  [[nodiscard]] unsigned filling_blocks() const { return filling_blocks_; }

 private:
  // First, because working it out makes the context.
  unsigned filling_blocks_;
  Flag flag_;
  std::map<std::pair<StreamKind, std::size_t>, Stream> streams_;
  std::map<std::pair<Memory, std::size_t>, Buffer> buffers_;
  std::uint64_t next_seed_ = 0;
};

}  // namespace stallmap
