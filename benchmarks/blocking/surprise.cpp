#include "benchmarks/blocking/surprise.hpp"

namespace stallmap {

std::string surprise(const std::string& call, WaitScope scope, Documented documented) {
  const bool waits = scope != WaitScope::nothing;
  if (documented == (waits ? Documented::async : Documented::waits)) return "against the docs";
  if (waits && call.find("Async") != std::string::npos) return "despite the name";
  return scope > WaitScope::own_stream && documented != Documented::waits ? "hidden sync" : "";
}

}  // namespace stallmap
