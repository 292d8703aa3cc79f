#pragma once

#include <optional>
#include <span>

#include "kernels/pattern.hpp"

// The host's side of writing and checking a pattern. It makes no CUDA call.
namespace stallmap {

/// How many threads are worth starting for this many bytes: one, up to a 32 MiB copy and its
/// margin.
std::size_t threads_for(std::size_t bytes);

void write_pattern(std::span<std::uint64_t> words, Pattern pattern, std::size_t threads);

/// The first word that is not `pattern.copied(region, index)`.
std::optional<std::size_t> find_wrong_word(std::span<const std::uint64_t> words, Pattern pattern,
                                           Region region, std::size_t threads);

}  // namespace stallmap
