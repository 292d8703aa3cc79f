#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <iostream>
#include <memory>
#include <stallmap/probe.hpp>
#include <stdexcept>
#include <string>

/// CUDA and all its libraries give 0 for success.
template <class Status>
void ok(Status status) {
  if (static_cast<int>(status) != 0) {
    throw std::runtime_error("status " + std::to_string(static_cast<int>(status)));
  }
}

/// Zeroed device memory.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t count) {
    // One more, so that a library that asks for no scratch memory still gets an address.
    const std::size_t bytes = (count + 1) * sizeof(T);
    void* memory = nullptr;
    ok(cudaMalloc(&memory, bytes));
    memory_.reset(memory);
    ok(cudaMemset(memory, 0, bytes));
  }

  [[nodiscard]] T* get() const { return static_cast<T*>(memory_.get()); }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
};

/// Probes calls in one stream, and prints a row of Markdown for each.
struct Table {
  using Step = std::function<void()>;

  cudaStream_t stream = nullptr;
  std::string library;
  bool complete = true;

  void row(const std::string& name, const Step& call, const Step& prepare = {}) {
    std::string answer;
    try {
      const stallmap::ProbeResult result = stallmap::probe(call, stream, {prepare});
      const bool told = result.waits != stallmap::Waits::cannot_tell;
      answer = told ? result.words : result.message;
      complete = complete && told;
    } catch (const std::exception& error) {
      answer = std::string("failed: ") + error.what();
      complete = false;
    }
    std::cout << "| " << library << " | " << name << " | " << answer << " |\n" << std::flush;
  }
};

void thrust_rows(Table& table);
void cub_rows(Table& table);
