#pragma once

#include "host/busy_host.hpp"
#include "host/placement.hpp"
#include "results/row.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"
#include "support/stage.hpp"

namespace stallmap {

constexpr const char* kWorkerRole = "worker";
constexpr const char* kProbeRole = "probe";

/// For the worker whose turn comes first, which chooses a quiet core for all.
constexpr int kAnyCpu = -1;

/// What a worker is told to measure, in this order. It then waits for another, and ends when it
/// gets one without cases.
struct Job {
  std::string family;
  int process = 0;
  Strings cases;
  Placement placement;
  bool timed = false;
  /// Whether other variants' workers are alive too: see Pause.
  bool takes_turns = false;
  /// Whether it is for `Family::count_work`. The worker then ends with this job.
  bool counts_work = false;
  /// Whether another process is using the GPU.
  bool crowded = false;
  LoadMemory load;
};

/// A worker's answer for one case, with Google Benchmark's account of it.
struct Answer {
  Row row;
  std::int64_t samples = 0;
  double manual_seconds = 0;
  double cpu_seconds = 0;
  /// How fast the worker's core was after a timed case.
  double arithmetic_us = 0;
  TurnValues turn_values;
  int cpu = kAnyCpu;
  /// Since the worker's last answer.
  StageSeconds stages;
  /// The most host memory that the worker has used.
  std::size_t peak_bytes = 0;
  /// Whether a spell of load on the host fell into the visit.
  bool met_load = false;
  LoadMemory load;
};

/// A worker that takes turns sends this, and stands still until it is sent a CPU's number.
struct Pause {
  /// Otherwise its next stretch is not timed, and may overlap with the others'.
  bool wants_turn = false;
  int cpu = kAnyCpu;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pause, wants_turn, cpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadMemory, fewest_running, patience_us, longest_wait_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, cpus, memory_node)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, family, process, cases, placement, timed, takes_turns,
                                   counts_work, crowded, load)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, name, process, status, reason, cells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Answer, row, samples, manual_seconds, cpu_seconds, arithmetic_us,
                                   turn_values, cpu, stages, peak_bytes, met_load, load)

template <class Message>
std::string encode(const Message& message) {
  return dump(Json(nlohmann::json(message)));
}

/// A child that cannot do its job at all sends this in place of any message.
inline std::string encode_refusal(const std::string& why) { return dump({{"refusal", why}}); }

/// Throws a child's refusal as a UsageError.
inline Json decode(const std::string& line) {
  Json message = Json::parse(line);
  if (message.contains("refusal")) throw UsageError(message["refusal"].get<std::string>());
  return message;
}

template <class Message>
Message read_as(const Json& message) {
  return nlohmann::json(message).get<Message>();
}

}  // namespace stallmap
