// Small loops whose waits can be switched off: small_waits LOOP VARIANT...
#include <cstdint>

#include "turns.cuh"

namespace {

cudaStream_t one;
cudaStream_t two;

void harmless(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(5);
    if (!cured.has("long")) check(cudaStreamSynchronize(one));  // cure: long
    busy_for<<<1, 1, 0, one>>>(1);
    if (!cured.has("short")) check(cudaStreamSynchronize(one));  // cure: short
    compute(2);
  }
}

void hiding(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(3);
    if (!cured.has("first")) check(cudaStreamSynchronize(one));  // cure: first
    if (!cured.has("second")) check(cudaDeviceSynchronize());    // cure: second
    compute(2);
  }
}

void release(const Variant& cured, int steps) {
  // It keeps the driver's block in use, so that allocating from that is quick.
  [[maybe_unused]] static char* const neighbour = device_array<char>(1024);
  for (int step = 0; step < steps; ++step) {
    char* scratch = nullptr;
    if (!cured.has("reuse")) check(cudaMalloc(&scratch, 1024));  // cure: reuse
    busy_for<<<1, 1, 0, one>>>(3);
    if (!cured.has("reuse")) check(cudaFree(scratch));  // cure: reuse
    compute(2);
  }
}

void streams(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(3);
    if (!cured.has("left")) check(cudaStreamSynchronize(one));  // cure: left
    busy_for<<<1, 1, 0, two>>>(2);
    if (!cured.has("right")) check(cudaStreamSynchronize(two));  // cure: right
  }
}

/// The event never delays its stream as the loop is, but does once the wait is cured.
void events(const Variant& cured, int steps) {
  static const cudaEvent_t done = [] {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
  }();
  for (int step = 0; step < steps; ++step) {
    for (const auto& [producer, consumer] : {std::pair{one, two}, std::pair{two, one}}) {
      busy_for<<<1, 1, 0, producer>>>(2);
      check(cudaEventRecord(done, producer));
      if (!cured.has("ordered")) check(cudaStreamSynchronize(producer));  // cure: ordered
      compute(1);
      check(cudaStreamWaitEvent(consumer, done));
    }
  }
}

void threads(const Variant& cured, int steps) {
  std::thread other([&] {
    for (int step = 0; step < steps; ++step) {
      busy_for<<<1, 1, 0, two>>>(3);
      if (!cured.has("faster")) check(cudaStreamSynchronize(two));  // cure: faster
      compute(1);
    }
  });
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(3);
    if (!cured.has("slower")) check(cudaStreamSynchronize(one));  // cure: slower
    compute(2);
  }
  other.join();
}

void polling(const Variant& cured, int steps) {
  for (int step = 0; step < steps; ++step) {
    busy_for<<<1, 1, 0, one>>>(3);
    while (!cured.has("poll") && cudaStreamQuery(one) == cudaErrorNotReady) continue;  // cure: poll
    compute(2);
  }
}

void pool(const Variant& cured, int steps) {
  cudaMemPool_t memory = nullptr;
  check(cudaDeviceGetDefaultMemPool(&memory, 0));
  std::uint64_t kept = cured.has("keep") ? UINT64_MAX : 0;
  check(cudaMemPoolSetAttribute(memory, cudaMemPoolAttrReleaseThreshold, &kept));
  for (int step = 0; step < steps; ++step) {
    void* scratch = nullptr;
    check(cudaMallocAsync(&scratch, 256 << 20, one));  // cure: keep
    busy_for<<<1, 1, 0, one>>>(0);
    check(cudaFreeAsync(scratch, one));
    check(cudaStreamSynchronize(one));  // cure: keep
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Steps> loops{
      {"harmless", harmless}, {"hiding", hiding},   {"release", release}, {"streams", streams},
      {"events", events},     {"threads", threads}, {"polling", polling}, {"pool", pool}};
  if (argc < 3 || loops.count(argv[1]) == 0) {
    std::fputs("Give the name of a loop, and then variants\n", stderr);
    return 2;
  }
  one = make_stream();
  two = make_stream();
  warm_up();
  take_turns({argv + 2, argv + argc}, 40, loops.at(argv[1]));
}
