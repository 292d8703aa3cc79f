#pragma once

#include <stallmap/probe.hpp>
#include <string>

#include "probe/judge.hpp"

namespace stallmap::probing {

probe_abi::Answer verdict(const Evidence& evidence, StreamKind own_kind, int device, int runs);

/// `cause` completes "Cannot tell whether the callable waits: ".
probe_abi::Answer no_verdict(const std::string& cause, int runs);

}  // namespace stallmap::probing
