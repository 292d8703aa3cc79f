__device__ int launches = 1;

__global__ void first_used_late() { ++launches; }
