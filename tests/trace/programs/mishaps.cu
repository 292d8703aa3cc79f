// Stalls for 100 ms, then meets the mishap that its argument names.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "example.cuh"

int main(int, char** argv) {
  const std::string mishap = argv[1];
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
  } else if (mishap == "forks") {
    if (fork() == 0) std::exit(0);
    wait(nullptr);
    return 7;
  }
}
