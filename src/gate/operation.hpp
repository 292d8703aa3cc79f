#pragma once

#include <functional>

namespace stallmap {

/// One call with its arguments ready, to be made any number of times.
struct Operation {
  using Step = std::function<void()>;

  /// The call under test and nothing else.
  Step issue;
  /// Before each call, while nothing is held. May wait.
  Step prepare = [] {};
  /// Before each call, once a stream is held. Must not wait.
  Step arm = [] {};
  /// After each call, once the device is idle.
  Step clean_up = [] {};
  /// After a warm-up: undoes what the calls wrote, so that `verify` judges only later ones.
  Step reset_output = [] {};
  /// After the last call. Throws if it left wrong bytes.
  Step verify = [] {};
  /// Whether the call's job is to queue work, as that of a copy or a launch is.
  bool queues_work = false;
};

}  // namespace stallmap
