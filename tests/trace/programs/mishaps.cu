// Stalls for 100 ms, then meets the mishap that its argument names.
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "examples/example.cuh"

/// As a profiler inside the program would. Its run path leads to the toolkit's CUPTI.
void subscribe_to_cupti() {
  using Subscribe = int (*)(void**, void (*)(), void*);
  const std::string name = "libcupti.so." + std::to_string(CUDART_VERSION / 1000);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  const auto subscribe = reinterpret_cast<Subscribe>(dlsym(library, "cuptiSubscribe"));
  void* subscriber = nullptr;
  if (subscribe(&subscriber, [] {}, nullptr) != 0) std::exit(3);
}

void launch_from_threads(int thread_count, int launches) {
  std::vector<std::thread> threads;
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([=] {
      for (int launch = 0; launch < launches; ++launch)
        busy_for<<<1, 1, 0, cudaStreamPerThread>>>(0);
      check(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

int main(int, char** argv) {
  const std::string mishap = argv[1];
  if (mishap == "rival") subscribe_to_cupti();
  warm_up();
  busy_for<<<1, 1>>>(100);
  check(cudaDeviceSynchronize());  // planted: 100 ms, explicit synchronization
  if (mishap == "killed") {
    host_work(500);
    std::thread([] {
      host_work(20);
      std::raise(SIGKILL);
    }).detach();
    busy_for<<<1, 1>>>(100);
    check(cudaDeviceSynchronize());
  } else if (mishap == "crowded") {
    launch_from_threads(64, 10);
  } else if (mishap == "cramped") {
    const rlimit file_size{1, 1};
    setrlimit(RLIMIT_FSIZE, &file_size);
    launch_from_threads(1, 1000);
  } else if (mishap == "forks") {
    if (fork() == 0) std::exit(0);
    wait(nullptr);
    return 7;
  }
}
