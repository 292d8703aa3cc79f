#pragma once

#include <functional>
#include <stallmap/probe.hpp>

/// `stallmap::probe(callable)` as a file with the per-thread default stream compiles it.
stallmap::ProbeResult probe_per_thread(const std::function<void()>& callable);
