#pragma once

#include <array>
#include <functional>
#include <type_traits>

#include "schema/case.hpp"
#include "schema/column.hpp"
#include "support/clock.hpp"
#include "support/statistics.hpp"

namespace benchmark {
class State;
}

namespace stallmap {

/// The stopping rule: as many samples as fit in `time`, within these bounds.
struct Budget {
  Micros time = std::chrono::milliseconds(2);
  std::size_t fewest = 3;
  std::size_t most = 200;
  bool warm_up = true;

  [[nodiscard]] bool wants_more(std::size_t taken, Micros spent) const {
    return taken < fewest || (taken < most && spent < time);
  }
};

/// For what happens only once in a process.
constexpr Budget kOnceCold{.fewest = 1, .most = 1, .warm_up = false};

/// The Google Benchmark counter that says how many samples a case's manual time stands for.
constexpr const char* kSamplesCounter = "samples";

/// Where a case puts its results, and its handle on Google Benchmark's loop.
class Measurement {
 public:
  explicit Measurement(benchmark::State& state) : state_(state) {}

  void set(const Verdict& column, bool value);
  void set(const Count& column, std::size_t value);
  void set(const Timing& column, double value);
  void set(const Note& column, const std::string& value);

  /// Puts the value in force into the column of an axis that the case inherits.
  void resolve(const AxisInfo& axis, const std::string& value) { cells_[axis.name] = value; }

  /// Warms `take` up, then samples it. It returns microseconds, or a std::array of figures that
  /// starts with them; the result is a Series, or an array of them. A case's first `sample` is
  /// Google Benchmark's loop, and gives it its manual time.
  template <class Take>
  auto sample(
      const Budget& budget, const Take& take, const std::function<void()>& after_warm_up = [] {}) {
    using Figures = std::invoke_result_t<Take>;
    if constexpr (std::is_arithmetic_v<Figures>) {
      return sample(budget, [&] { return std::array<double, 1>{take()}; }, after_warm_up)[0];
    } else {
      std::array<Series, std::tuple_size_v<Figures>> series;
      drive(budget, after_warm_up, [&](bool keep) {
        const Figures figures = take();
        for (std::size_t i = 0; keep && i < figures.size(); ++i) series[i].add(figures[i]);
        return figures[0];
      });
      return series;
    }
  }

  [[nodiscard]] const Cells& cells() const { return cells_; }
  [[nodiscard]] bool sampled() const { return sampled_; }

 private:
  void drive(const Budget& budget, const std::function<void()>& after_warm_up,
             const std::function<double(bool keep)>& take);

  benchmark::State& state_;
  Cells cells_;
  bool sampled_ = false;
};

}  // namespace stallmap
