#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <string>

#include "trace/format/names.hpp"
#include "trace/recorder/live_window.hpp"
#include "trace/recorder/pool_addresses.hpp"
#include "trace/recorder/sleep_watch.hpp"
#include "trace/semantics/cuda_rules.hpp"

namespace stallmap::trace {

/// Turns CUPTI's API callbacks into call records. Timing calls here is cheaper than asking CUPTI
/// for API records, and lets a slow call be unwound while its stack still exists.
class CallRecorder {
 public:
  CallRecorder(RecordFile& file, const LiveWindow& window, bool light, std::string wanted_kernel)
      : file_(file), window_(window), light_(light), wanted_kernel_(std::move(wanted_kernel)) {}

  /// Call it once, before any callback is enabled.
  void learn_functions();
  void enable(CUpti_SubscriberHandle subscriber);
  /// For good.
  void disable(CUpti_SubscriberHandle subscriber);
  void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data);
  static void on_context_created();

 private:
  struct Function {
    std::string_view name;
    CallKind kind = CallKind::kOther;
    bool per_thread_stream = false;
    enum class Operand : std::uint8_t {
      kUsual,
      kContext,
      kLaunchConfig,
      kPoolResult,
      kFreedAddress
    };
    Operand operand = Operand::kUsual;  // its first, where that matters
    bool is_query = false;
    bool is_followed = false;
    std::atomic<bool> defined = false;
  };
  struct Thread;
  static constexpr CUpti_CallbackId kIdsPerDomain = 2048;

  static std::uint16_t index_of(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  static Function::Operand first_operand(std::string_view callback_name);
  static const void* launch_stream(const Function& function, const CUpti_CallbackData& data);
  void read_operands(const Function& function, const CUpti_CallbackData& data, CallRecord& call);
  void define(std::uint16_t index);
  void count(Thread& thread, CUpti_CallbackDomain domain, std::uint16_t index, bool is_entry);
  void set_callbacks(CUpti_SubscriberHandle subscriber, std::uint32_t enabled) const;
  CallRecord describe(const Thread& thread, std::uint16_t index, const CUpti_CallbackData& data);
  void leave_query(Thread& thread, std::uint16_t index, const CUpti_CallbackData& data);
  void enter(Thread& thread, std::uint16_t index, const CUpti_CallbackData& data);
  void leave(Thread& thread, const CUpti_CallbackData& data);
  bool is_new_to(Thread& thread, const CallRecord& call, const CUpti_CallbackData& data) const;
  bool is_wanted(Thread& thread, CallKind kind) const;

  RecordFile& file_;
  const LiveWindow& window_;
  SleepWatch sleeps_{file_};
  PoolAddresses pool_addresses_;
  bool light_;
  std::string wanted_kernel_;
  std::array<Function, 2 * std::size_t{kIdsPerDomain}> functions_;
};

}  // namespace stallmap::trace
