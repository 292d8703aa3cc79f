#pragma once

#include <string>
#include <vector>

#include "core/row.hpp"

namespace stallmap {

/// What a row of the `blocking` family waits for, in words: "nothing", "its stream" (with whatever
/// the legacy stream's ordering puts before that), "the whole device", or a list.
std::string waits_for(const Row& row);

/// The async-vs-sync table for the terminal, then its surprises in plain words.
std::string blocking_summary(const Schema& schema, const std::vector<Row>& rows);

}  // namespace stallmap
