#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "trace/model/place.hpp"
#include "trace/model/work_index.hpp"

namespace stallmap::trace {

/// Remembers the places and names of one process, which are costly to work out.
class NameCache {
 public:
  struct Entry {
    Place place;
    std::string key;  // equal for one call at one site, in any process
    std::string range;
  };

  NameCache(const Process& process, const Symbols& symbols)
      : process_(process), symbols_(symbols) {}

  const Entry& entry(const CallRecord& call, ContentId origin);
  const Entry& entry(const CallRecord& call) { return entry(call, call.origin); }
  /// Quick calls are unwound only now and then. One that was not takes the place of the nearest
  /// earlier call that is most like it, or else of a later one.
  const Entry& likely_entry(const CallRecord& call, const WorkIndex& work);
  /// A kernel's short name, or `copy pinned to device`.
  const std::string& name(const WorkRecord& work);

 private:
  /// A function and a kernel; and for a close likeness a thread and a stream.
  using Likeness = std::tuple<std::uint16_t, ContentId, std::uint32_t, std::uint32_t>;

  const Process& process_;
  const Symbols& symbols_;
  std::unordered_map<ContentId, std::map<std::uint16_t, Entry>> entries_;  // by origin and function
  std::unordered_map<ContentId, std::map<std::tuple<WorkKind, Memory, Memory>, std::string>> names_;
  std::optional<std::map<Likeness, std::vector<const CallRecord*>>> samples_;
  bool has_sought_backward_ = false;
  std::optional<Place> backward_;
};

std::string_view name_of(Memory memory);

}  // namespace stallmap::trace
