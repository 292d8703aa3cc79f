#include "trace/recorder/cupti_api.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "trace/recorder/cupti_library.hpp"

namespace stallmap::trace {
namespace {

void bind(const CuptiLibrary& library) {
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library.handle, name));
    if (function == nullptr) throw std::runtime_error(std::string("it lacks ") + name);
  };
  cupti.version = library.version;
  find(cupti.configure_managed_counters, "cuptiActivityConfigureUnifiedMemoryCounter");
  find(cupti.disable_activity, "cuptiActivityDisable");
  find(cupti.enable_activity, "cuptiActivityEnable");
  find(cupti.flush, "cuptiActivityFlushAll");
  find(cupti.next_record, "cuptiActivityGetNextRecord");
  find(cupti.dropped_records, "cuptiActivityGetNumDroppedRecords");
  find(cupti.set_buffer_callbacks, "cuptiActivityRegisterCallbacks");
  find(cupti.set_clock, "cuptiActivityRegisterTimestampCallback");
  find(cupti.set_attribute, "cuptiActivitySetAttribute");
  find(cupti.enable_callback, "cuptiEnableCallback");
  find(cupti.callback_name, "cuptiGetCallbackName");
  find(cupti.result_name, "cuptiGetResultString");
  find(cupti.stream_id, "cuptiGetStreamIdEx");
  find(cupti.set_thread_id_type, "cuptiSetThreadIdType");
  find(cupti.subscribe, "cuptiSubscribe");
}

}  // namespace

CUpti_SubscriberHandle subscribe_to_cupti(CUpti_CallbackFunc callback) {
  std::string reasons;
  for (const std::string& path : cupti_candidates()) {
    CUptiResult result = CUPTI_SUCCESS;
    try {
      bind(open_cupti(path));
      CUpti_SubscriberHandle subscriber = nullptr;
      result = cupti.subscribe(&subscriber, callback, nullptr);
      check_cupti(result, "start");
      return subscriber;
    } catch (const std::runtime_error& error) {
      if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        throw std::runtime_error("another profiler is using CUPTI, which serves one at a time");
      }
      reasons += (reasons.empty() ? "" : "; ") + path + " cannot serve: " + error.what();
    }
  }
  if (!reasons.empty()) throw std::runtime_error(reasons);
  throw std::runtime_error(
      "CUPTI was not found. Run `pip install nvidia-cuda-cupti` (`nvidia-cuda-cupti-cu12` for CUDA "
      "12), or add its folder to LD_LIBRARY_PATH");
}

void check_cupti(CUptiResult result, const char* action) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  cupti.result_name(result, &name);
  throw std::runtime_error(std::string("CUPTI could not ") + action + ": " +
                           (name == nullptr ? "an unknown error" : name));
}

}  // namespace stallmap::trace
