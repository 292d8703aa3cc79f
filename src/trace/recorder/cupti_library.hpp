#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stallmap::trace {

struct CuptiLibrary {
  void* handle = nullptr;
  std::uint32_t version = 0;  // as CUPTI_API_VERSION
};

/// The copies of CUPTI to try, best first. If the program has loaded one, no other is offered.
/// Otherwise those that it could load come before the toolkit's.
std::vector<std::string> cupti_candidates();

/// Opens a candidate without changing which copy the program gets when it asks for one later.
/// Throws std::runtime_error if it does not load, or if its records are not those of 12.4 to 13.x.
CuptiLibrary open_cupti(const std::string& path);

}  // namespace stallmap::trace
