// The least that any CUPTI client with the recorder's callbacks and records can cost: it reads the
// clock at each callback, and throws everything away. Inject it with CUDA_INJECTION64_PATH.
#include <cupti.h>

#include <cstdio>
#include <cstdlib>

#include "trace/format/names.hpp"
#include "trace/format/records.hpp"
#include "trace/semantics/cuda_rules.hpp"

namespace {

using namespace stallmap::trace;

constexpr std::size_t kBufferBytes = 1 << 20;
constexpr CUpti_CallbackId kIdsPerDomain = 2048;

void check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  std::fprintf(stderr, "CUPTI failed with error %d\n", result);
  std::_Exit(2);
}

void CUPTIAPI on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) { now(); }

void CUPTIAPI lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *most_records = 0;
}

void CUPTIAPI take(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
  std::free(buffer);
}

}  // namespace

extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  check(cuptiSubscribe(&subscriber, on_call, nullptr));
  check(cuptiActivityRegisterCallbacks(lend, take));
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD}) {
    check(cuptiActivityEnable(kind));
  }
  for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
    for (CUpti_CallbackId id = 1; id < kIdsPerDomain; ++id) {
      const char* name = nullptr;
      if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr &&
          needs_callback(name) && call_kind(public_name(name)) != CallKind::kTrivial) {
        cuptiEnableCallback(1, subscriber, domain, id);
      }
    }
  }
  std::puts("minimal client attached");
  return 1;
}
