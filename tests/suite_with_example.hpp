#pragma once

#include "benchmarks/suite.hpp"

namespace stallmap {

Family memset_family();

/// The suite as it would be with the family of docs/extending.md added.
inline const Families& families() {
  static const Families all = [] {
    Families listed = make_families(suite());
    listed.push_back(memset_family());
    return listed;
  }();
  return all;
}

}  // namespace stallmap
