#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "trace/format/records.hpp"

namespace stallmap::trace {

inline ContentId content_id(std::string_view bytes) {
  return std::hash<std::string_view>{}(bytes) | 1U;
}

/// An environment variable; empty if it is not set.
inline std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class RecordFile;

/// Appends records to a mapped stretch of the file, so they survive the process being killed.
/// For one thread at a time.
class RecordWriter {
 public:
  RecordWriter() = default;
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  ~RecordWriter();

  /// The stored record, which may be changed until the next append; null if it was dropped.
  template <class Record>
  Record* append(RecordFile& file, Record record, std::span<const std::byte> tail = {}) {
    const std::size_t words = (sizeof record + tail.size() + 7) / 8;
    std::byte* place = reserve(file, words * 8);
    if (place == nullptr) return nullptr;
    // The size goes first and the type last, so a reader can step over a half-written record.
    record.header = {RecordType::kUnfinished, static_cast<std::uint16_t>(words)};
    std::memcpy(place, &record.header, sizeof record.header);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    auto* stored = new (place) Record(record);
    std::ranges::copy(tail, place + sizeof record);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    stored->header.type = Record::kType;
    return stored;
  }

  /// Withdraws the record that was appended last.
  template <class Record>
  void retract(Record& record) {
    record.header.type = RecordType::kUnfinished;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memset(reinterpret_cast<std::byte*>(&record) + sizeof record.header, 0,
                sizeof record - sizeof record.header);
    used_ -= sizeof record;
  }

 private:
  std::byte* reserve(RecordFile& file, std::size_t bytes);

  std::span<std::byte> stretch_;
  std::size_t used_ = 0;
};

/// One process's records. Its memory does not grow with their number. Safe from any thread.
class RecordFile {
 public:
  /// Throws std::system_error if the file cannot be made.
  RecordFile(const std::string& folder, bool light);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  template <class Record>
  void append(const Record& record, std::span<const std::byte> tail = {}) {
    const std::scoped_lock lock(shared_mutex_);
    shared_writer_.append(*this, record, tail);
  }

  /// Writes the text unless it was written recently. Long texts are cut short.
  ContentId define_text(std::string_view text);

  void add_note(std::string_view text) { append(NoteRecord{{}, 0, define_text(text)}); }

  /// True if `id` has yet to be defined. It forgets, so an id may be defined more than once.
  bool claim(ContentId id) {
    std::atomic<ContentId>& slot = defined_[(id >> 1U) % defined_.size()];
    return slot.load(std::memory_order_relaxed) != id && slot.exchange(id) != id;
  }

  /// New zeroed space at the end of the file; empty once the disk has refused any.
  std::span<std::byte> grow(std::size_t bytes);

  void count_dropped(std::uint64_t records) { std::atomic_ref(header_->dropped) += records; }
  void mark_alive() { std::atomic_ref(header_->last_alive) = now(); }
  void mark_finished() { header_->finished = 1; }
  /// A window has closed, and the file is to stay as it is while the process runs on.
  [[nodiscard]] bool is_sealed() const {
    return window_->state == WindowState::kClosed && header_->finished != 0;
  }
  [[nodiscard]] WindowRecord& window() { return *window_; }
  /// Keeps the first problem only.
  void report_problem(std::string_view problem);

 private:
  std::span<std::byte> map_more(std::size_t bytes);

  std::string path_;
  FileHeader* header_ = nullptr;
  ProcessRecord* process_ = nullptr;
  WindowRecord* window_ = nullptr;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<bool> out_of_space_ = false;
  std::atomic<bool> has_problem_ = false;
  std::array<std::atomic<ContentId>, 1U << 16U> defined_{};
  std::mutex shared_mutex_;
  RecordWriter shared_writer_;
};

}  // namespace stallmap::trace
