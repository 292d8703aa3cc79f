#pragma once

namespace stallmap::kernels {

/// An empty kernel with no arguments, in a module of its own so that calls may change its settings.
const void* subject();

}  // namespace stallmap::kernels
