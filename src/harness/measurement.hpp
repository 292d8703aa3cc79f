#pragma once

#include <array>
#include <functional>
#include <span>
#include <type_traits>

#include "results/row.hpp"
#include "schema/case.hpp"
#include "schema/column.hpp"
#include "support/clock.hpp"
#include "support/statistics.hpp"

namespace benchmark {
class State;
}

namespace stallmap {

/// How the samples are divided where variants take turns within a case.
struct Turns {
  std::size_t count = 8;
  /// Whether each turn starts with samples that are thrown away. A long sample needs none.
  bool warm_up = true;
};

/// The stopping rule: as many samples as fit in `time`, within these bounds.
struct Budget {
  Micros time = std::chrono::milliseconds(2);
  std::size_t fewest = 3;
  std::size_t most = 200;
  bool warm_up = true;
  /// Takes the place of `time`, `fewest` and `most` where variants take turns within a case.
  Turns turns;

  [[nodiscard]] bool wants_more(std::size_t taken, Micros spent) const {
    return taken < fewest || (taken < most && spent < time);
  }
};

/// For what happens only once in a process.
constexpr Budget kOnceCold{.fewest = 1, .most = 1, .warm_up = false};

/// The Google Benchmark counter that says how many samples a case's manual time stands for.
constexpr const char* kSamplesCounter = "samples";

/// A worker's side of sharing the GPU and a CPU with other variants' workers.
struct TurnTaking {
  /// Ends any turn, and returns when the others stand still for this one's next.
  std::function<void()> await_turn;
  /// Ends the turn, and returns when no worker is timing anything.
  std::function<void()> await_others;
};

/// Where a case puts its results, and its handle on Google Benchmark's loop.
class Measurement {
 public:
  /// `after_long_sample` may move the thread, whose core can have become busy in that time.
  explicit Measurement(
      benchmark::State& state, const TurnTaking* turn_taking = nullptr,
      std::function<void()> after_long_sample = [] {})
      : state_(state),
        turn_taking_(turn_taking),
        after_long_sample_(std::move(after_long_sample)) {}

  void set(const Verdict& column, bool value);
  void set(const Count& column, std::size_t value);
  void set(const Timing& column, double value);
  /// The median, and that of each turn, each as `convert` gives it.
  void set(const Timing& column, const Series& samples,
           const std::function<double(double)>& convert = std::identity{});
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
      const auto take_one = [&](bool keep) {
        const Figures figures = take();
        for (std::size_t i = 0; keep && i < figures.size(); ++i) series[i].add(figures[i]);
      };
      drive(budget, after_warm_up, take_one, series);
      return series;
    }
  }

  [[nodiscard]] const Cells& cells() const { return cells_; }
  [[nodiscard]] const TurnValues& turn_values() const { return turn_values_; }
  [[nodiscard]] bool sampled() const { return sampled_; }

 private:
  using TakeOne = std::function<void(bool keep)>;

  void drive(const Budget& budget, const std::function<void()>& after_warm_up, const TakeOne& take,
             std::span<Series> series);
  void sample_in_turns(const Turns& turns, const TakeOne& take, std::span<Series> series);

  benchmark::State& state_;
  const TurnTaking* turn_taking_;
  std::function<void()> after_long_sample_;
  Cells cells_;
  TurnValues turn_values_;
  bool sampled_ = false;
};

}  // namespace stallmap
