// Small loops whose work could overlap, though the host never waits: overlaps LOOP VARIANT...
#include <cstdlib>

#include "turns.cuh"

namespace {

constexpr std::size_t kLarge = 64 << 20;
constexpr std::size_t kSmall = 256 << 10;

cudaStream_t one;
cudaStream_t two;
cudaStream_t blocking[2];
cudaEvent_t marks[4];
char* on_host;
char* on_device;

__global__ void spin_for(unsigned microseconds) {
  const auto nanoseconds = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  const auto end = nanoseconds() + microseconds * 1'000ULL;
  while (nanoseconds() < end) {
  }
}

void loader(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, cured.has("untie") ? one : blocking[0]>>>(1);
    spin_for<<<1, 1>>>(1500);  // cure: untie
  }
}

void stamp(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (const cudaStream_t camera : blocking) {
      busy_for<<<1, 1, 0, camera>>>(1);
      check(cudaEventRecord(marks[0], cured.has("own") ? camera : nullptr));  // cure: own
    }
  }
}

void burst(const Variant& cured, int steps) {
  const auto load = [] {
    check(cudaEventRecord(marks[0], one));
    check(cudaStreamWaitEvent(two, marks[0]));
    check(cudaMemcpyAsync(on_device, on_host, kLarge, cudaMemcpyDefault, two));
  };
  for (int step = 0; step < steps; ++step) {
    if (!cured.has("first")) load();
    spin_for<<<1, 1, 0, one>>>(100);
    char* const ids = on_device + kLarge;
    check(cudaMemcpyAsync(ids, on_host, kSmall, cudaMemcpyDefault, one));  // cure: first
    if (cured.has("first")) load();
    busy_for<<<1, 1, 0, one>>>(3);
  }
}

/// It runs with one hardware queue.
void queues(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (int piece = 0; piece < 6; ++piece) {
      const bool is_first = cured.has("turns") ? piece % 2 == 0 : piece < 3;
      spin_for<<<1, 1, 0, is_first ? one : two>>>(500);  // cure: turns
    }
  }
}

void prefetch(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    const cudaStream_t copies = cured.has("ahead") ? two : one;
    if (cured.has("ahead")) check(cudaStreamWaitEvent(two, marks[step % 2]));
    char* buffer = on_device + step % 2 * kLarge;
    check(cudaMemcpyAsync(buffer, on_host, kLarge, cudaMemcpyDefault, copies));  // cure: ahead
    if (cured.has("ahead")) check(cudaEventRecord(marks[2], two));
    if (cured.has("ahead")) check(cudaStreamWaitEvent(one, marks[2]));
    busy_for<<<1, 1, 0, one>>>(3);
    if (cured.has("ahead")) check(cudaEventRecord(marks[step % 2], one));
  }
}

void buffers(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    const int turn = cured.has("double") ? step % 2 : 0;
    check(cudaStreamWaitEvent(two, marks[turn]));  // cure: double
    check(cudaMemcpyAsync(on_device + turn * kLarge, on_host, kLarge, cudaMemcpyDefault, two));
    check(cudaEventRecord(marks[2], two));
    check(cudaStreamWaitEvent(one, marks[2]));
    busy_for<<<1, 1, 0, one>>>(3);
    check(cudaEventRecord(marks[turn], one));
  }
}

void CUDART_CB write_log(void*) { compute(1); }

void callback(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(2);
    if (cured.has("aside")) check(cudaEventRecord(marks[0], one));
    if (cured.has("aside")) check(cudaStreamWaitEvent(two, marks[0]));
    check(cudaLaunchHostFunc(cured.has("aside") ? two : one, write_log, nullptr));  // cure: aside
  }
}

/// It has no cure.
void full(const Variant&, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (const cudaStream_t stream : {one, two}) spin_for<<<4096, 1024, 0, stream>>>(50);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Steps> loops{
      {"loader", loader},     {"stamp", stamp},     {"burst", burst},       {"queues", queues},
      {"prefetch", prefetch}, {"buffers", buffers}, {"callback", callback}, {"full", full}};
  if (argc < 3 || loops.count(argv[1]) == 0) {
    std::fputs("Give the name of a loop, and then variants\n", stderr);
    return 2;
  }
  if (std::string(argv[1]) == "queues") setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  one = make_stream();
  two = make_stream();
  for (cudaStream_t& stream : blocking) stream = make_stream(cudaStreamDefault);
  for (cudaEvent_t& mark : marks) check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
  check(cudaMallocHost(&on_host, kLarge));
  on_device = device_array<char>(2 * kLarge);
  spin_for<<<1, 1>>>(0);
  warm_up();
  take_turns({argv + 2, argv + argc}, 40, loops.at(argv[1]));
}
