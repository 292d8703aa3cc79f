#include "gate/waits_for.hpp"

#include <vector>

namespace stallmap {

WaitsFor waits_for(StreamKind stream, const HeldVerdicts& held) {
  std::vector<std::string> waited;
  if (held.own) waited.emplace_back("its stream");
  if (held.legacy) waited.emplace_back("the legacy stream");
  if (held.other_blocking) waited.emplace_back("other blocking streams");
  if (held.other_nonblocking) waited.emplace_back("other non-blocking streams");
  if (waited.empty()) return {WaitScope::nothing, "nothing"};
  if (waited.size() == 4) return {WaitScope::whole_device, "the whole device"};

  const bool follows_legacy = stream != StreamKind::nonblocking;
  const bool follows_blocking = stream == StreamKind::legacy;
  if (held.own && held.legacy == follows_legacy && held.other_blocking == follows_blocking &&
      !held.other_nonblocking) {
    return {WaitScope::own_stream, "its stream"};
  }
  if (held.own && waited.size() == 1) {
    return {WaitScope::own_stream, "its stream but not the legacy stream"};
  }
  // Not `join`, which would make the probe's library depend on fmt.
  std::string words;
  for (const std::string& name : waited) words += (words.empty() ? "only " : " and ") + name;
  return {WaitScope::other_streams, words};
}

}  // namespace stallmap
