#pragma once

#include "harness/request.hpp"

namespace stallmap {

/// `stallmap list`: every family in brief, or the requested ones in full.
int list_command(const Request& request, const Families& families);

}  // namespace stallmap
