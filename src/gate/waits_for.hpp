#pragma once

#include <string>

#include "cuda/handles.hpp"

namespace stallmap {

/// Whether a call waited while each of four streams was held.
struct HeldVerdicts {
  bool own;
  bool legacy;
  bool other_blocking;
  bool other_nonblocking;
};

enum class WaitScope { nothing, own_stream, other_streams, whole_device };

/// What those four verdicts amount to.
struct WaitsFor {
  WaitScope scope;
  /// Completes "the call waits for ...".
  std::string words;
};

/// For a call made in a stream of that kind. The legacy stream and the blocking ones wait for each
/// other, so waiting for one's own stream can show at more than one of the four.
WaitsFor waits_for(StreamKind stream, const HeldVerdicts& held);

}  // namespace stallmap
