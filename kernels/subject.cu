#include "kernels/subject.hpp"

namespace stallmap::kernels {

__global__ void subject_kernel() {}

const void* subject() { return reinterpret_cast<const void*>(subject_kernel); }

}  // namespace stallmap::kernels
