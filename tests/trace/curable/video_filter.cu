// A video filter as it is often first written: decode a frame, upload it, blur it many times in a
// scratch buffer, and download a thumbnail.
#include <cstring>

#include "turns.cuh"

namespace {

constexpr int kWidth = 3840;
constexpr int kPixels = kWidth * 2160;
constexpr std::size_t kFrameBytes = kPixels * sizeof(float);
constexpr std::size_t kThumbnailBytes = 64 << 10;
constexpr int kPasses = 40;

__global__ void blur(const float* from, float* to) {
  const int pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel < kWidth || pixel >= kPixels - kWidth) return;
  to[pixel] = (from[pixel - kWidth] + from[pixel - 1] + from[pixel + 1] + from[pixel + kWidth]) / 4;
}

float* pinned_array(std::size_t bytes) {
  float* array = nullptr;
  check(cudaMallocHost(&array, bytes));
  std::memset(array, 0, bytes);
  return array;
}

}  // namespace

int main(int argc, char** argv) {
  const cudaStream_t stream = make_stream();
  const std::vector<float> pageable(kPixels, 1);
  const float* pinned = pinned_array(kFrameBytes);
  float* thumbnail = pinned_array(kThumbnailBytes);
  float* frame = device_array<float>(kPixels);
  float* kept_scratch = device_array<float>(kPixels);

  take_turns({argv + 1, argv + argc}, 40, [&](const Variant& cured, int steps) {
    const float* decoded = cured.has("pin") ? pinned : pageable.data();
    const bool reuses = cured.has("reuse");
    for (int step = 0; step < steps; ++step) {
      compute(2);
      check(cudaMemcpyAsync(frame, decoded, kFrameBytes, cudaMemcpyDefault, stream));  // cure: pin
      float* scratch = kept_scratch;
      if (!reuses) check(cudaMalloc(&scratch, kFrameBytes));  // cure: reuse
      for (int pass = 0; pass < kPasses; ++pass) {
        blur<<<kPixels / 256, 256, 0, stream>>>(frame, scratch);
        blur<<<kPixels / 256, 256, 0, stream>>>(scratch, frame);
      }
      check(cudaMemcpyAsync(thumbnail, frame, kThumbnailBytes, cudaMemcpyDefault, stream));
      if (!cured.has("later")) check(cudaStreamSynchronize(stream));  // cure: later
      if (!reuses) check(cudaFree(scratch));                          // cure: reuse
    }
  });
}
