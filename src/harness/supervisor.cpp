#include "harness/supervisor.hpp"

#include <fmt/format.h>

namespace stallmap {
namespace {

constexpr auto kGrace = std::chrono::seconds(5);

}  // namespace

SupervisedWorker::SupervisedWorker(Environment environment, Micros case_limit,
                                   DisturbanceMonitor& disturbances)
    : environment_(std::move(environment)), case_limit_(case_limit), disturbances_(disturbances) {}

void SupervisedWorker::assign(Job job) {
  job_ = std::move(job);
  if (!job_.cases.empty()) send_job();
}

void SupervisedWorker::send_job() {
  if (!process_) disturbances_.add_worker(process_.emplace(kWorkerRole, environment_).pid());
  process_->channel().send(encode(job_));
}

void SupervisedWorker::resume(int cpu) { process_->channel().send(std::to_string(cpu)); }

bool SupervisedWorker::is_next(const std::string& name) const {
  return !job_.cases.empty() && job_.cases.front() == name;
}

std::string SupervisedWorker::end(Micros grace) {
  const pid_t pid = process_->pid();
  auto ending = process_->end(grace);
  disturbances_.remove_worker(pid);
  process_.reset();
  return ending;
}

SupervisedWorker::Message SupervisedWorker::receive() {
  if (!process_) send_job();
  Channel& channel = process_->channel();
  const auto line = channel.receive(case_limit_);
  const Json message = line ? decode(*line) : Json();
  if (message.contains("wants_turn")) return read_as<Pause>(message);

  const std::string name = job_.cases.front();
  job_.cases.erase(job_.cases.begin());
  Answer answer;
  if (line) {
    answer = read_as<Answer>(message);
    if (answer.row.status != Status::failed) return answer;
    end(kGrace);
  } else {
    const bool hung = !channel.closed();
    const auto ending = end(hung ? Micros(0) : kGrace);
    answer.row = Row::without_results(
        name, job_.process, Status::failed,
        hung ? fmt::format("hung: no answer within {} s (--timeout)", case_limit_.count() / 1e6)
             : "the worker died (" + ending + ")");
  }
  std::erase(job_.cases, name);
  return answer;
}

void SupervisedWorker::finish() {
  if (!process_) return;
  process_->channel().send(encode(Job{}));
  end(kGrace);
}

std::map<std::size_t, Answer> visit_together(std::deque<SupervisedWorker>& workers,
                                             const std::string& name, std::size_t first) {
  std::map<std::size_t, Answer> answers;
  std::deque<std::size_t> wanting_turns;
  std::vector<std::size_t> waiting;
  const auto hear_from = [&](std::size_t index) {
    const auto message = workers[index].receive();
    if (const auto* pause = std::get_if<Pause>(&message)) {
      pause->wants_turn ? wanting_turns.push_back(index) : waiting.push_back(index);
    } else {
      answers[index] = std::get<Answer>(message);
    }
    return std::visit([](const auto& sent) { return sent.cpu; }, message);
  };

  for (std::size_t turn = 0; turn < workers.size(); ++turn) {
    const std::size_t index = (first + turn) % workers.size();
    if (workers[index].is_next(name)) hear_from(index);
  }
  while (!wanting_turns.empty() || !waiting.empty()) {
    for (int cpu = kAnyCpu; !wanting_turns.empty();) {
      const std::size_t index = wanting_turns.front();
      wanting_turns.pop_front();
      workers[index].resume(cpu);
      cpu = hear_from(index);
    }
    const auto released = std::exchange(waiting, {});
    for (const std::size_t index : released) workers[index].resume(kAnyCpu);
    for (const std::size_t index : released) hear_from(index);
  }
  return answers;
}

}  // namespace stallmap
