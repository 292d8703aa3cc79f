#pragma once

// Holds each prediction to what the toy program really gains when it runs again, cured.

#include <functional>

#include "shell.hpp"
#include "toy_program.hpp"
#include "trace/output/summary.hpp"

namespace stallmap::trace {

using ToyStep = std::function<void(ToyProgram&)>;
using Lines = std::set<int>;
inline constexpr int kLastLine = 99;

inline ToyProgram loop(const ToyStep& step, const Lines& cured = {}) {
  ToyProgram program(cured);
  program.launch(10);
  for (int count = 0; count < 50; ++count) step(program);
  program.drain(kLastLine);
  return program;
}

inline double real_gain(const ToyStep& step, const Lines& cured) {
  return loop(step).run_time() - loop(step, cured).run_time();
}

inline Lines lines_of(const Gain& gain, const Findings& findings) {
  Lines lines;
  for (const auto& rows : gain.lines) {
    lines.insert(static_cast<int>(findings.stalls.at(rows.at(0)).place.site.line));
  }
  return lines;
}

inline Findings expect_findings(const ToyStep& step, const std::vector<Lines>& expected) {
  Findings findings = loop(step).traced();
  std::vector<Lines> found;
  for (const Gain& gain : findings.gains) {
    found.push_back(lines_of(gain, findings));
    const double real = real_gain(step, found.back());
    EXPECT_NEAR(gain.gain, real, std::max(real / 10, loop(step).run_time() / 100));
  }
  EXPECT_EQ(found, expected) << summarize(findings, 10);
  return findings;
}

}  // namespace stallmap::trace
