#pragma once

#include "support/text.hpp"

namespace stallmap::trace {

/// Whether a word can be checked against the files here, as it can while recording.
enum class Files { kAtHand, kGone };

/// The program's name and its script's, without folders. Other arguments may be secrets.
Strings name_of_command(const Strings& command, Files files);

}  // namespace stallmap::trace
