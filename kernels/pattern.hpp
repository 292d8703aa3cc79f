#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace stallmap {

/// `rows` runs of `width` bytes, each `pitch` after the one before.
struct Region {
  std::size_t width;
  std::size_t rows = 1;
  std::size_t pitch = width;

  [[nodiscard]] __host__ __device__ std::size_t bytes() const { return width * rows; }

  /// Whole words that cover the region and a margin after it, in which an overrun shows.
  [[nodiscard]] __host__ __device__ std::size_t extent() const { return pitch * rows / 8 * 8 + 64; }

  /// Which bytes of the `index`th 64-bit word lie inside.
  [[nodiscard]] __host__ __device__ std::uint64_t mask(std::size_t index) const {
    const std::size_t offset = index * 8;
    const std::size_t end = pitch * rows;
    if (offset + 8 <= end && (width == pitch || offset % pitch + 8 <= width))
      return ~std::uint64_t{0};
    std::uint64_t inside = 0;
    for (std::size_t byte = 0; byte < 8 && offset + byte < end; ++byte) {
      if ((offset + byte) % pitch < width) inside |= std::uint64_t{0xff} << (8 * byte);
    }
    return inside;
  }
};

/// Words that depend on their place and on a seed, so that misplaced and stale data both show.
struct Pattern {
  std::uint64_t seed;
  std::uint64_t flip = 0;
  /// 0 makes every word `flip`.
  std::uint64_t step = 0x9e3779b97f4a7c15;

  [[nodiscard]] __host__ __device__ std::uint64_t word(std::size_t index) const {
    return ((index + seed) * step) ^ flip;
  }

  /// Differs in every bit.
  [[nodiscard]] Pattern inverse() const { return {seed, ~flip, step}; }

  /// What a buffer that held the inverse holds once `region` of this pattern is copied in.
  [[nodiscard]] __host__ __device__ std::uint64_t copied(const Region& region,
                                                         std::size_t index) const {
    return word(index) ^ ~region.mask(index);
  }
};

namespace kernels {

cudaError_t fill(void* data, std::size_t words, Pattern pattern, cudaStream_t stream);

/// Stores the index of a word that is not `pattern.copied(region, index)`, if any, in `*wrong`.
cudaError_t compare(const void* data, std::size_t words, Pattern pattern, Region region,
                    volatile std::uint64_t* wrong, cudaStream_t stream);

}  // namespace kernels
}  // namespace stallmap
