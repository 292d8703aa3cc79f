#pragma once

#include <cupti.h>

#include <cstdint>

namespace stallmap::trace {

/// The functions of the CUPTI that this process records with, which is chosen at run time.
struct CuptiApi {
  std::uint32_t version;
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure_managed_counters;
  decltype(&cuptiActivityDisable) disable_activity;
  decltype(&cuptiActivityEnable) enable_activity;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records;
  decltype(&cuptiActivityRegisterCallbacks) set_buffer_callbacks;
  decltype(&cuptiActivityRegisterTimestampCallback) set_clock;
  decltype(&cuptiActivitySetAttribute) set_attribute;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiGetCallbackName) callback_name;
  decltype(&cuptiGetResultString) result_name;
  decltype(&cuptiGetStreamIdEx) stream_id;
  decltype(&cuptiSetThreadIdType) set_thread_id_type;
  decltype(&cuptiSubscribe) subscribe;
};

/// Filled in by subscribe_to_cupti.
inline CuptiApi cupti{};

/// Subscribes to the best CUPTI that can serve. Throws std::runtime_error with the reason if none
/// can.
CUpti_SubscriberHandle subscribe_to_cupti(CUpti_CallbackFunc callback);

/// Throws std::runtime_error, naming `action`, unless `result` is success.
void check_cupti(CUptiResult result, const char* action);

}  // namespace stallmap::trace
