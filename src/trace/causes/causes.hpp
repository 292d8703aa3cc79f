#pragma once

#include "trace/causes/host_waits.hpp"

namespace stallmap::trace {

extern const Cause kWaitForInput, kWaitForGpu, kOtherThread, kFullQueue, kLazyLoading,
    kHostFunction, kLegacyStream, kPoolTrimming, kPolling, kExplicitSynchronization, kPageableCopy,
    kSynchronousCopy, kMemoryRelease, kImplicitSynchronization, kFirstGraphLaunch, kUnexplained;
extern const Cause kLegacyTie, kCopyEngine, kHardwareQueue, kCopyInLine, kEventOrder,
    kHostFunctionInLine, kFullGpu;

/// In the order in which they look. A stalled call is the first one's that blames it.
inline constexpr std::array kCauses{&kWaitForInput,     &kWaitForGpu,
                                    &kOtherThread,      &kFullQueue,
                                    &kLazyLoading,      &kHostFunction,
                                    &kLegacyStream,     &kPoolTrimming,
                                    &kPolling,          &kExplicitSynchronization,
                                    &kPageableCopy,     &kSynchronousCopy,
                                    &kMemoryRelease,    &kImplicitSynchronization,
                                    &kFirstGraphLaunch, &kUnexplained,
                                    &kLegacyTie,        &kCopyEngine,
                                    &kHardwareQueue,    &kCopyInLine,
                                    &kEventOrder,       &kHostFunctionInLine,
                                    &kFullGpu};

}  // namespace stallmap::trace
