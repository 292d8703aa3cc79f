#include "calls/graph_scene.hpp"

#include "kernels/subject.hpp"

namespace stallmap::graphs {

void Scene::clear() {
  if (exec != nullptr) check(cudaGraphExecDestroy(take(exec)));
  if (graph != nullptr) check(cudaGraphDestroy(take(graph)));
  if (child != nullptr) check(cudaGraphDestroy(take(child)));
}

cudaKernelNodeParams kernel_node(unsigned blocks) {
  return {.func = const_cast<void*>(kernels::subject()), .gridDim = blocks, .blockDim = 1};
}

CUDA_KERNEL_NODE_PARAMS driver_kernel_node(unsigned blocks) {
  return {resident_function(), blocks, 1, 1, 1, 1, 1};
}

void create(Scene& g) { check(cudaGraphCreate(&g.graph, 0)); }

void add_kernel(Scene& g) {
  const cudaKernelNodeParams kernel = kernel_node(1);
  check(cudaGraphAddKernelNode(&g.node, g.graph, nullptr, 0, &kernel));
}

void add_host_function(Scene& g) {
  const cudaHostNodeParams function{[](void*) {}, nullptr};
  check(cudaGraphAddHostNode(&g.node, g.graph, nullptr, 0, &function));
}

void instantiate(Scene& g) { check(cudaGraphInstantiate(&g.exec, g.graph, 0)); }

void launch(Scene& g) { check(cudaGraphLaunch(g.exec, g.stream)); }

}  // namespace stallmap::graphs
