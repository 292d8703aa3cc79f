#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(2);
}

/// Keeps one GPU thread busy for a known time, which is the stall that an example plants.
static __global__ void busy_for(unsigned milliseconds) {
  const auto nanoseconds = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  const auto end = nanoseconds() + milliseconds * 1'000'000ULL;
  while (nanoseconds() < end) {
  }
}

/// Starts CUDA and loads the kernel, so that neither is mistaken for the planted stall.
inline void warm_up() {
  busy_for<<<1, 1>>>(0);
  check(cudaDeviceSynchronize());
}

inline cudaStream_t make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

template <class T>
T* device_array(std::size_t count) {
  T* array = nullptr;
  check(cudaMalloc(&array, count * sizeof(T)));
  return array;
}

/// Stands for useful work on the CPU.
inline void host_work(unsigned milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}
