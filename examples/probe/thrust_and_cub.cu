#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "examples/probe/table.hpp"

namespace {

constexpr int kItems = 1 << 16;

/// Scratch memory that is allocated and freed in stream order.
struct StreamOrdered {
  using value_type = char;

  cudaStream_t stream;

  [[nodiscard]] char* allocate(std::ptrdiff_t bytes) const {
    void* memory = nullptr;
    ok(cudaMallocAsync(&memory, bytes, stream));
    return static_cast<char*>(memory);
  }

  void deallocate(char* memory, std::size_t /*bytes*/) const { cudaFreeAsync(memory, stream); }
};

}  // namespace

void thrust_rows(Table& table) {
  thrust::device_vector<int> vector(kItems);
  int* const begin = thrust::raw_pointer_cast(vector.data());
  int* const end = begin + kItems;
  const auto in_stream = thrust::cuda::par.on(table.stream);
  const auto no_sync = thrust::cuda::par_nosync.on(table.stream);
  StreamOrdered scratch{table.stream};

  table.row("`fill`, default policy", [&] { thrust::fill(vector.begin(), vector.end(), 0); });
  table.row("`fill`, `par.on`", [&] { thrust::fill(in_stream, begin, end, 0); });
  table.row("`fill`, `par_nosync.on`", [&] { thrust::fill(no_sync, begin, end, 0); });
  table.row("`inclusive_scan`, `par_nosync.on`",
            [&] { thrust::inclusive_scan(no_sync, begin, end, begin); });
  table.row("`inclusive_scan`, `par_nosync.on`, scratch from `cudaMallocAsync`", [&] {
    thrust::inclusive_scan(thrust::cuda::par_nosync(scratch).on(table.stream), begin, end, begin);
  });
  table.row("`reduce`, `par_nosync.on`",
            [&] { static_cast<void>(thrust::reduce(no_sync, begin, end)); });
  table.row("`reduce`, `par_nosync.on`, scratch from `cudaMallocAsync`", [&] {
    static_cast<void>(
        thrust::reduce(thrust::cuda::par_nosync(scratch).on(table.stream), begin, end));
  });
  table.row("Assigning one element of a `device_vector`", [&] { vector[0] = 0; });
  std::unique_ptr<thrust::device_vector<int>> made;
  const auto make = [&] { made = std::make_unique<thrust::device_vector<int>>(kItems); };
  const auto drop = [&] { made.reset(); };
  table.row("Constructing a `device_vector`", make, drop);
  table.row("Destroying a `device_vector`", drop, make);
}

void cub_rows(Table& table) {
  const DeviceArray<int> in(kItems), out(kItems);
  std::size_t size = 0;
  const auto sum = [&](void* scratch) {
    ok(cub::DeviceReduce::Sum(scratch, size, in.get(), out.get(), kItems, table.stream));
  };
  const auto scan = [&](void* scratch) {
    ok(cub::DeviceScan::InclusiveSum(scratch, size, in.get(), out.get(), kItems, table.stream));
  };

  scan(nullptr);
  const DeviceArray<char> for_scan(size);
  table.row("`DeviceScan::InclusiveSum`, scratch kept", [&] { scan(for_scan.get()); });
  sum(nullptr);
  const DeviceArray<char> for_sum(size);
  table.row("`DeviceReduce::Sum`, asking for the size", [&] { sum(nullptr); });
  table.row("`DeviceReduce::Sum`, scratch kept", [&] { sum(for_sum.get()); });
  table.row("`DeviceReduce::Sum`, scratch from `cudaMalloc`, then freed", [&] {
    void* scratch = nullptr;
    ok(cudaMalloc(&scratch, size));
    sum(scratch);
    ok(cudaFree(scratch));
  });
  table.row("`DeviceReduce::Sum`, scratch from `cudaMallocAsync`, then freed", [&] {
    void* scratch = nullptr;
    ok(cudaMallocAsync(&scratch, size, table.stream));
    sum(scratch);
    ok(cudaFreeAsync(scratch, table.stream));
  });
}
