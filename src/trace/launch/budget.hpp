#pragma once

#include <filesystem>
#include <vector>

namespace stallmap::trace {

/// Limits this process's memory and processor time to many times what a real trace of the folder's
/// size needs. Past them it gets std::bad_alloc or SIGXCPU.
void limit_to_budget_for(const std::vector<std::filesystem::path>& folders, bool with_timeline);

}  // namespace stallmap::trace
