#pragma once

// Format 1 stores no size, checksum or list of files. These find what its content gives away.

#include <unordered_map>

#include "trace/readers/symbols.hpp"

namespace stallmap::trace {

/// Works out how long a file was from where its records lie: each writer took space in stretches
/// that double.
class StretchModel {
 public:
  static constexpr std::uint64_t kSharedWriter = std::uint64_t{1} << 32;

  /// Give it every record in order. `writer` is a call's thread, or else kSharedWriter.
  void add(std::uint64_t writer, std::uint64_t offset, std::uint64_t bytes);

  /// Whether a file that held those records can have this size.
  [[nodiscard]] bool allows(std::uint64_t file_size) const {
    return file_size >= least_size_ && file_size % kSmallestPage == 0;
  }

  /// Whether the shared writer had no room for another record. That is how a cut between two of its
  /// stretches looks, and how few whole files do.
  [[nodiscard]] bool ends_at_a_seam() const;

 private:
  static constexpr std::uint64_t kSmallestPage = 4096;
  struct Stretch {
    std::uint64_t size = 0;
    std::uint64_t end = 0;
    std::uint64_t used_to = 0;
  };

  std::unordered_map<std::uint64_t, Stretch> stretches_;
  std::uint64_t page_ = 0;
  std::uint64_t least_size_ = 0;
};

/// Whether a process that ended well, and dropped nothing, has records whose partners are gone.
bool has_loose_ends(const Process& process);

/// Whether it queued work that has no record, or uses managed memory, whose records nothing counts.
bool could_lack_gpu_records(const Process& process);

/// Whether `symbols` names an address that is not among those `recorded`.
bool names_lost_records(const Symbols& symbols, const Addresses& recorded);

}  // namespace stallmap::trace
