#pragma once

#include "calls/entry.hpp"

// What the entries for graphs share. Every trial builds its graph anew.
namespace stallmap::graphs {

struct Scene : stallmap::Scene {
  using stallmap::Scene::Scene;
  void clear();

  cudaGraph_t graph = nullptr;
  cudaGraph_t child = nullptr;
  cudaGraphExec_t exec = nullptr;
  /// The latest to be added.
  cudaGraphNode_t node = nullptr;
  void* allocated = nullptr;
  std::byte* data = scratch().data;
  CUcontext context = current_context();
  Event event = make_event();
  Event other_event = make_event();
};

cudaKernelNodeParams kernel_node(unsigned blocks);
CUDA_KERNEL_NODE_PARAMS driver_kernel_node(unsigned blocks);

void create(Scene& g);
void add_kernel(Scene& g);
void add_host_function(Scene& g);
void instantiate(Scene& g);
void launch(Scene& g);

/// A graph of what `Add` puts into it, instantiated and launched once.
template <auto... Add>
void launched(Scene& g) {
  all_of<create, Add..., instantiate, launch>(g);
}

}  // namespace stallmap::graphs
