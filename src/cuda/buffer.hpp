#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace stallmap {

enum class Memory { pageable, pinned, registered, managed, device, write_combined, huge_page };

constexpr bool is_host(Memory kind) { return kind != Memory::device && kind != Memory::managed; }

/// Part of a buffer. `on_device` is the address for kernels, and null for pageable memory.
struct View {
  Memory kind;
  std::byte* data;
  std::byte* on_device;
  std::size_t size;

  [[nodiscard]] View slice(std::size_t offset, std::size_t bytes) const {
    return {kind, data + offset, on_device != nullptr ? on_device + offset : nullptr, bytes};
  }
};

/// Owns memory of one kind. Host pages exist from the start; managed ones are left untouched.
class Buffer {
 public:
  /// Throws Unsupported if this machine lacks the kind.
  Buffer(Memory kind, std::size_t bytes);

  [[nodiscard]] const View& view() const { return view_; }

 private:
  using Owner = std::unique_ptr<void, std::function<void(void*)>>;

  void map_pages(std::size_t bytes, bool huge);

  Owner pages_;
  // After `pages_`, so that a registration ends before its pages do.
  Owner cuda_;
  View view_;
};

/// A word that the host and kernels can both read and write while kernels run.
class Flag {
 public:
  Flag() { value() = 0; }

  [[nodiscard]] volatile std::uint64_t& value() const {
    return *reinterpret_cast<volatile std::uint64_t*>(word_.view().data);
  }
  [[nodiscard]] volatile std::uint64_t* on_device() const {
    return reinterpret_cast<volatile std::uint64_t*>(word_.view().on_device);
  }

  /// Spins until a kernel has made it non-zero, then clears it. Throws after ten seconds.
  void await() const;

 private:
  Buffer word_{Memory::pinned, sizeof(std::uint64_t)};
};

}  // namespace stallmap
