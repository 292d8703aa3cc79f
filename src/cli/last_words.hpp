#pragma once

#include <string>

#include "harness/family_runner.hpp"
#include "results/sharpness.hpp"

namespace stallmap {

/// The GPU and the driver, after the variant's name if there is one.
std::string describe(const Target& target);

/// Of the families of `plan`. It is also stored in the run's manifest.
Sharpness record_sharpness(const Plan& plan, RunStore& store);

/// What `stallmap run` prints at its end: each family's summary, or with `headlines_only` one
/// screen.
std::string last_words(const Plan& plan, Run& run, const Sharpness& sharpness, bool headlines_only);

}  // namespace stallmap
