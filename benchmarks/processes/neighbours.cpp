#include "benchmarks/processes/neighbours.hpp"

#include <deque>

#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "cuda/check.hpp"
#include "gate/trial.hpp"
#include "kernels/spin.hpp"

namespace stallmap {
namespace {

const std::string kKernels = "kernels";
const std::string kCopies = "copies";
const std::string kIdle = "idle";
const std::string kReady = "ready";

void order(std::size_t count, const std::string& command) {
  static std::deque<ChildProcess> children;
  while (children.size() < count) children.emplace_back("processes", Environment{});
  for (std::size_t i = 0; i < count; ++i) children[i].channel().send(command);
  for (std::size_t i = 0; i < count; ++i) {
    const auto answer = children[i].channel().receive(std::chrono::seconds(30));
    if (answer != kReady)
      throw std::runtime_error("a process that should keep the GPU busy failed: " +
                               answer.value_or("it stopped answering"));
  }
}

std::function<void()> copy_load(Rig& rig) {
  constexpr int kRounds = 20;
  return [copies = strided_copies(rig, kCopyStreams)] {
    for (int round = 0; round < kRounds; ++round) {
      for (const auto& copy : copies) copy.issue();
    }
    drain();
  };
}

}  // namespace

std::function<void()> kernel_load(cudaStream_t stream) {
  constexpr std::uint64_t kKernelNs = 250'000;
  // More than a time slice stays queued at all times: a process with less gives the GPU up early.
  constexpr int kKernelsPerStep = 12;
  return [stream, newer = std::shared_ptr(make_event()),
          older = std::shared_ptr(make_event())]() mutable {
    for (int i = 0; i < kKernelsPerStep; ++i) check(kernels::spin(1, kKernelNs, nullptr, stream));
    check(cudaEventRecord(newer.get(), stream));
    check(cudaEventSynchronize(older.get()));
    std::swap(newer, older);
  };
}

std::vector<Operation> strided_copies(Rig& rig, std::size_t streams) {
  const Case point = Case{}
                         .with(axis::src, Memory::device)
                         .with(axis::dst, Memory::device)
                         .with(axis::bytes, 16 * MiB);
  std::vector<Operation> copies;
  for (std::size_t i = 0; i < streams; ++i) {
    copies.push_back(find_call("cudaMemcpy2DAsync")
                         .make({rig, rig.stream(StreamKind::nonblocking, i), 0}, point));
  }
  warm_up(copies.back());
  return copies;
}

BusyProcesses::BusyProcesses(std::size_t count, Load load) : count_(count) {
  if (count > 0 && device_attribute(cudaDevAttrComputeMode) != cudaComputeModeDefault) {
    throw Unsupported("the GPU's compute mode allows only one process");
  }
  // Set up while all are idle: beside a busy one, each step would wait out a time slice.
  order(count, kIdle);
  order(count, load == Load::kernels ? kKernels : kCopies);
}

void BusyProcesses::stop() const { order(count_, kIdle); }

void serve_as_neighbour(Channel& parent) {
  Rig& rig = process_rig();
  const std::map<std::string, std::function<void()>> loads = {
      {kKernels, kernel_load(rig.stream(StreamKind::nonblocking))}, {kCopies, copy_load(rig)}};
  loads.at(kKernels)();
  for (auto command = parent.receive(std::chrono::hours(24)); command;) {
    const auto load = loads.find(*command);
    load != loads.end() ? load->second() : drain();
    parent.send(kReady);
    command = parent.receive(load != loads.end() ? Micros(0) : std::chrono::hours(24));
    while (!command && !parent.closed() && load != loads.end()) {
      load->second();
      command = parent.receive(Micros(0));
    }
  }
}

}  // namespace stallmap
