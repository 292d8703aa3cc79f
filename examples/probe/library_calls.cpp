// Prints a Markdown table of what common calls of CUDA's libraries wait for, when they are given a
// non-blocking stream. Exits with 1 if a row has no verdict.

#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "examples/probe/table.hpp"

namespace {

constexpr int kSide = 256;
constexpr int kItems = kSide * kSide;
constexpr float kOne = 1;
constexpr float kZero = 0;

template <class T>
void upload(const DeviceArray<T>& to, const std::vector<T>& from) {
  ok(cudaMemcpy(to.get(), from.data(), from.size() * sizeof(T), cudaMemcpyHostToDevice));
}

// Each of the two calls prepares for the other.
template <class Handle, class Create, class Destroy>
void lifetime_rows(Table& table, const char* creating, const Create& create, const char* destroying,
                   const Destroy& destroy) {
  std::optional<Handle> handle;
  const auto make = [&] {
    if (!handle) ok(create(&handle.emplace()));
  };
  const auto drop = [&] {
    if (handle) ok(destroy(*std::exchange(handle, std::nullopt)));
  };
  table.row(creating, make, drop);
  table.row(destroying, drop, make);
  drop();
}

void cublas_rows(Table& table) {
  lifetime_rows<cublasHandle_t>(table, "`cublasCreate`", cublasCreate, "`cublasDestroy`",
                                cublasDestroy);
  cublasHandle_t handle = nullptr;
  ok(cublasCreate(&handle));
  ok(cublasSetStream(handle, table.stream));
  const DeviceArray<float> a(kItems), b(kItems), c(kItems), number(1);
  const DeviceArray<int> index(1);
  std::vector<float> host(kItems);
  int host_index = 0;

  table.row("`cublasSetStream`", [&] { ok(cublasSetStream(handle, table.stream)); });
  table.row("`cublasSgemm`, scalars on the host", [&] {
    ok(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &kOne, a.get(), kSide,
                   b.get(), kSide, &kZero, c.get(), kSide));
  });
  table.row("`cublasSaxpy`, scalar on the host",
            [&] { ok(cublasSaxpy(handle, kItems, &kOne, a.get(), 1, b.get(), 1)); });
  const auto reductions = [&](const std::string& mode, float* value, int* position) {
    table.row("`cublasSdot`" + mode,
              [&] { ok(cublasSdot(handle, kItems, a.get(), 1, b.get(), 1, value)); });
    table.row("`cublasSnrm2`" + mode, [&] { ok(cublasSnrm2(handle, kItems, a.get(), 1, value)); });
    table.row("`cublasIsamax`" + mode,
              [&] { ok(cublasIsamax(handle, kItems, a.get(), 1, position)); });
  };
  reductions(", host pointer mode", host.data(), &host_index);
  ok(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  reductions(", device pointer mode", number.get(), index.get());
  table.row("`cublasSetVector`",
            [&] { ok(cublasSetVector(kItems, sizeof(float), host.data(), 1, a.get(), 1)); });
  table.row("`cublasGetVectorAsync`, to pageable memory", [&] {
    ok(cublasGetVectorAsync(kItems, sizeof(float), a.get(), 1, host.data(), 1, table.stream));
  });
  ok(cublasDestroy(handle));
}

void cufft_rows(Table& table) {
  const auto plan_1d = [](cufftHandle* plan) { return cufftPlan1d(plan, kItems, CUFFT_C2C, 1); };
  const auto plan_without_scratch = [](cufftHandle* plan) {
    ok(cufftCreate(plan));
    ok(cufftSetAutoAllocation(*plan, 0));
    std::size_t scratch = 0;
    return cufftMakePlan1d(*plan, kItems, CUFFT_C2C, 1, &scratch);
  };
  lifetime_rows<cufftHandle>(table, "`cufftPlan1d`", plan_1d, "`cufftDestroy`", cufftDestroy);
  lifetime_rows<cufftHandle>(table, "`cufftMakePlan1d`, no scratch of its own",
                             plan_without_scratch, "`cufftDestroy` of that plan", cufftDestroy);
  cufftHandle plan = 0;
  ok(plan_1d(&plan));
  ok(cufftSetStream(plan, table.stream));
  const DeviceArray<cufftComplex> data(kItems);
  table.row("`cufftExecC2C`",
            [&] { ok(cufftExecC2C(plan, data.get(), data.get(), CUFFT_FORWARD)); });
  ok(cufftDestroy(plan));
}

// Symmetric and positive definite.
std::vector<float> well_behaved_matrix() {
  std::vector<float> matrix;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      matrix.push_back(row == column ? static_cast<float>(kSide + row)
                                     : 1 / static_cast<float>(1 + row + column));
    }
  }
  return matrix;
}

void cusolver_rows(Table& table) {
  lifetime_rows<cusolverDnHandle_t>(table, "`cusolverDnCreate`", cusolverDnCreate,
                                    "`cusolverDnDestroy`", cusolverDnDestroy);
  cusolverDnHandle_t handle = nullptr;
  ok(cusolverDnCreate(&handle));
  ok(cusolverDnSetStream(handle, table.stream));
  const std::vector<float> matrix = well_behaved_matrix();
  const DeviceArray<float> a(kItems), values(kSide);
  const DeviceArray<int> pivots(kSide), info(1);
  constexpr auto kLower = CUBLAS_FILL_MODE_LOWER;
  constexpr auto kVectors = CUSOLVER_EIG_MODE_VECTOR;

  int size = 0;
  const auto row = [&](const char* name, const std::function<cusolverStatus_t(float*)>& call) {
    const DeviceArray<float> scratch(size);
    table.row(name, [&] { ok(call(scratch.get())); }, [&] { upload(a, matrix); });
  };
  ok(cusolverDnSpotrf_bufferSize(handle, kLower, kSide, a.get(), kSide, &size));
  row("`cusolverDnSpotrf`", [&](float* scratch) {
    return cusolverDnSpotrf(handle, kLower, kSide, a.get(), kSide, scratch, size, info.get());
  });
  ok(cusolverDnSgetrf_bufferSize(handle, kSide, kSide, a.get(), kSide, &size));
  row("`cusolverDnSgetrf`", [&](float* scratch) {
    return cusolverDnSgetrf(handle, kSide, kSide, a.get(), kSide, scratch, pivots.get(),
                            info.get());
  });
  ok(cusolverDnSgeqrf_bufferSize(handle, kSide, kSide, a.get(), kSide, &size));
  row("`cusolverDnSgeqrf`", [&](float* scratch) {
    return cusolverDnSgeqrf(handle, kSide, kSide, a.get(), kSide, values.get(), scratch, size,
                            info.get());
  });
  ok(cusolverDnSsyevd_bufferSize(handle, kVectors, kLower, kSide, a.get(), kSide, values.get(),
                                 &size));
  row("`cusolverDnSsyevd`", [&](float* scratch) {
    return cusolverDnSsyevd(handle, kVectors, kLower, kSide, a.get(), kSide, values.get(), scratch,
                            size, info.get());
  });
  ok(cusolverDnDestroy(handle));
}

void cusparse_rows(Table& table) {
  lifetime_rows<cusparseHandle_t>(table, "`cusparseCreate`", cusparseCreate, "`cusparseDestroy`",
                                  cusparseDestroy);
  cusparseHandle_t handle = nullptr;
  ok(cusparseCreate(&handle));
  ok(cusparseSetStream(handle, table.stream));

  // A diagonal matrix, whose row offsets and columns both count up from 0.
  std::vector<int> counting(kSide + 1);
  std::iota(counting.begin(), counting.end(), 0);
  const DeviceArray<int> offsets(kSide + 1), columns(kSide + 1), counts(kSide);
  const DeviceArray<int> total(1);
  const DeviceArray<float> values(kSide), x(kSide), y(kSide), dense(kItems);
  upload(offsets, counting);
  upload(columns, counting);
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  ok(cusparseCreateCsr(&matrix, kSide, kSide, kSide, offsets.get(), columns.get(), values.get(),
                       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                       CUDA_R_32F));
  ok(cusparseCreateDnVec(&in, kSide, x.get(), CUDA_R_32F));
  ok(cusparseCreateDnVec(&out, kSide, y.get(), CUDA_R_32F));

  std::size_t size = 0;
  const auto ask_size = [&] {
    ok(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix, in, &kZero,
                               out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &size));
  };
  ask_size();
  const DeviceArray<char> scratch(size);
  table.row("`cusparseSpMV_bufferSize`", ask_size);
  table.row("`cusparseSpMV`", [&] {
    ok(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix, in, &kZero, out,
                    CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, scratch.get()));
  });

  cusparseMatDescr_t general = nullptr;
  ok(cusparseCreateMatDescr(&general));
  const auto count_into = [&](int* result) {
    ok(cusparseSnnz(handle, CUSPARSE_DIRECTION_ROW, kSide, kSide, general, dense.get(), kSide,
                    counts.get(), result));
  };
  int host_total = 0;
  table.row("`cusparseSnnz`, host pointer mode", [&] { count_into(&host_total); });
  ok(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_DEVICE));
  table.row("`cusparseSnnz`, device pointer mode", [&] { count_into(total.get()); });

  ok(cusparseDestroyMatDescr(general));
  ok(cusparseDestroyDnVec(out));
  ok(cusparseDestroyDnVec(in));
  ok(cusparseDestroySpMat(matrix));
  ok(cusparseDestroy(handle));
}

}  // namespace

int main() {
  if (const auto result = stallmap::probe([] {}); !result.never_waits()) {
    std::cerr << result << '\n';
    return 1;
  }
  Table table;
  ok(cudaStreamCreateWithFlags(&table.stream, cudaStreamNonBlocking));
  std::cout << "| Library | Call | Waits for |\n|---|---|---|\n";
  const std::vector<std::pair<const char*, void (*)(Table&)>> libraries{
      {"cuBLAS", cublas_rows},     {"cuFFT", cufft_rows},   {"cuSOLVER", cusolver_rows},
      {"cuSPARSE", cusparse_rows}, {"Thrust", thrust_rows}, {"CUB", cub_rows}};
  for (const auto& [name, rows] : libraries) {
    table.library = name;
    try {
      rows(table);
    } catch (const std::exception& error) {
      std::cerr << name << " could not be set up: " << error.what() << '\n';
      table.complete = false;
    }
  }
  return table.complete ? 0 : 1;
}
