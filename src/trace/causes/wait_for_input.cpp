// A thread sleeps until another thread or process gives it something.

#include "trace/causes/causes.hpp"

namespace stallmap::trace {
namespace {

void examine(Inquiry& inquiry) {
  for (Stall& stall : inquiry.open_stalls()) {
    if (inquiry.kind(stall) == CallKind::kSleepForInput)
      remove_wait(inquiry, stall, Evidence::kInferred);
  }
}

}  // namespace

const Cause kWaitForInput{
    "wait for input",
    CauseGroup::kInput,
    examine,
    {"The line waits for another thread or process. For a data loader, add workers or make each "
     "sample cheaper. A server that waits here for requests needs more load to be judged."},
    kSleepFacts};

}  // namespace stallmap::trace
