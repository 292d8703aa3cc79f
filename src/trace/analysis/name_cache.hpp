#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

/// Remembers the places and names of one process, which are costly to work out.
class NameCache {
 public:
  struct Entry {
    Place place;
    std::string key;  // equal for one call at one site, in any process
  };

  NameCache(const Process& process, const Symbols& symbols)
      : process_(process), symbols_(symbols) {}

  const Entry& entry(const CallRecord& call, ContentId origin);
  const Entry& entry(const CallRecord& call) { return entry(call, call.origin); }
  const std::string& name(const WorkRecord& work);

 private:
  const Process& process_;
  const Symbols& symbols_;
  std::unordered_map<ContentId, std::map<std::uint16_t, Entry>> entries_;  // by origin and function
  std::unordered_map<ContentId, std::map<std::tuple<WorkKind, Memory, Memory>, std::string>> names_;
  bool has_sought_backward_ = false;
  std::optional<Place> backward_;
};

}  // namespace stallmap::trace
