#pragma once

#include <stdexcept>

namespace stallmap {

/// The job cannot be done as asked. The command prints the message and exits 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This machine cannot answer the case. Its row is `unsupported`.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Trials of the case disagree. Its row is `unstable`.
struct Unstable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace stallmap
