#pragma once

#include "support/errors.hpp"

namespace stallmap {

struct Interrupted : UsageError {
  Interrupted() : UsageError("Interrupted.") {}
};

/// From here on Ctrl-C, SIGTERM and SIGHUP only make `throw_if_interrupted` throw.
void catch_interrupts();

void throw_if_interrupted();

}  // namespace stallmap
