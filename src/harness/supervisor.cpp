#include "harness/supervisor.hpp"

#include <fmt/format.h>

#include "harness/disturbance_monitor.hpp"

namespace stallmap {

std::size_t supervise(Job job, const Environment& environment, Micros case_limit,
                      const std::function<Activity()>& read_activity,
                      const std::function<void(const Answer&)>& on_answer) {
  constexpr auto kGrace = std::chrono::seconds(5);
  std::size_t peak_bytes = 0;
  while (!job.cases.empty()) {
    DisturbanceMonitor disturbances(read_activity);
    ChildProcess worker(kWorkerRole, environment);
    disturbances.follow(worker.pid());
    worker.channel().send(encode(job));
    bool silent = false;
    for (bool healthy = true; healthy && !job.cases.empty();) {
      const auto line = worker.channel().receive(case_limit);
      silent = !line;
      if (silent) break;
      auto answer = decode_as<Answer>(*line);
      if (const auto seen = disturbances.take(); !seen.empty())
        answer.row.cells[kDisturbed.name] = seen;
      on_answer(answer);
      job.cases.erase(job.cases.begin());
      healthy = answer.row.status != Status::failed;
      if (!healthy) std::erase(job.cases, answer.row.name);
    }
    const bool hung = silent && !worker.channel().closed();
    const auto ending = worker.end(hung ? Micros(0) : kGrace);
    disturbances.await_departures();
    peak_bytes = std::max(peak_bytes, ending.peak_bytes);
    if (!silent) continue;
    const std::string reason =
        hung ? fmt::format("hung: no answer within {} s (--timeout)", case_limit.count() / 1e6)
             : "the worker died (" + ending.how + ")";
    const std::string name = job.cases.front();
    on_answer({Row::without_results(name, job.process, Status::failed, reason)});
    std::erase(job.cases, name);
  }
  return peak_bytes;
}

}  // namespace stallmap
