#include "harness/supervisor.hpp"

#include <fmt/format.h>

#include <map>

namespace stallmap {
namespace {

constexpr auto kGrace = std::chrono::seconds(5);

}  // namespace

SupervisedWorker::SupervisedWorker(Job job, Environment environment, Micros case_limit,
                                   DisturbanceMonitor& disturbances)
    : job_(std::move(job)),
      environment_(std::move(environment)),
      case_limit_(case_limit),
      disturbances_(disturbances) {
  if (!job_.cases.empty()) start();
}

void SupervisedWorker::start() {
  disturbances_.add_worker(process_.emplace(kWorkerRole, environment_).pid());
  process_->channel().send(encode(job_));
  ready_ = !job_.takes_turns;
}

void SupervisedWorker::await_ready() {
  if (!process_ || ready_) return;
  // A worker that dies or hangs instead is dealt with at its first case.
  const auto line = process_->channel().receive(case_limit_);
  ready_ = line.has_value();
  if (line) decode(*line);
}

bool SupervisedWorker::is_next(const std::string& name) const {
  return !job_.cases.empty() && job_.cases.front() == name;
}

ChildProcess::Ending SupervisedWorker::end(Micros grace) {
  const pid_t pid = process_->pid();
  auto ending = process_->end(grace);
  disturbances_.remove_worker(pid);
  process_.reset();
  peak_bytes_ = std::max(peak_bytes_, ending.peak_bytes);
  return ending;
}

Answer SupervisedWorker::measure_next(int cpu) {
  if (!process_) start();
  await_ready();
  const std::string name = job_.cases.front();
  job_.cases.erase(job_.cases.begin());
  Channel& channel = process_->channel();
  if (job_.takes_turns) channel.send(std::to_string(cpu));
  const auto line = ready_ ? channel.receive(case_limit_) : std::nullopt;

  Answer answer;
  if (line) {
    answer = decode_as<Answer>(*line);
    if (auto seen = disturbances_.take(); !seen.empty()) answer.row.cells[kDisturbed.name] = seen;
    if (answer.row.status != Status::failed) return answer;
    end(kGrace);
  } else {
    const bool hung = !channel.closed();
    const auto ending = end(hung ? Micros(0) : kGrace);
    answer.row = Row::without_results(
        name, job_.process, Status::failed,
        hung ? fmt::format("hung: no answer within {} s (--timeout)", case_limit_.count() / 1e6)
             : "the worker died (" + ending.how + ")");
  }
  std::erase(job_.cases, name);
  return answer;
}

std::size_t SupervisedWorker::finish() {
  if (process_) end(kGrace);
  return peak_bytes_;
}

void take_turns(std::deque<SupervisedWorker>& workers, const Strings& visits, int process,
                const std::function<void(std::size_t, const Answer&)>& on_answer) {
  for (auto& worker : workers) worker.await_ready();
  std::map<std::string, std::size_t> visited;
  for (const auto& name : visits) {
    const std::size_t first = visited[name]++ + static_cast<std::size_t>(process);
    std::vector<std::pair<std::size_t, Answer>> answers;
    for (std::size_t turn = 0; turn < workers.size(); ++turn) {
      const std::size_t index = (first + turn) % workers.size();
      if (!workers[index].is_next(name)) continue;
      const int cpu = answers.empty() ? kAnyCpu : answers.back().second.cpu;
      answers.emplace_back(index, workers[index].measure_next(cpu));
    }
    // Afterwards, so that no file is written between the turns.
    for (const auto& [index, answer] : answers) on_answer(index, answer);
  }
}

}  // namespace stallmap
