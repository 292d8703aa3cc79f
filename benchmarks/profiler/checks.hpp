#pragma once

#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "trace/launch/self_trace.hpp"

// The `profiler` family's experiments that read CUPTI's records.
namespace stallmap::checks {

inline const Verdict timestamps_agree{
    "timestamps_agree", "CUPTI's times of the call and the gate give the same four verdicts",
    Better::higher};
inline const Count kernel_records{"kernel_records", "Kernel records from 100 launches", "records",
                                  Better::neither};
inline const Count copy_records{"copy_records", "Copy and memset records from those launches",
                                "records", Better::lower};
inline const Count gpu_faults{"gpu_faults", "Groups of GPU page faults in the first touch",
                              "faults", Better::neither};
inline const Count cpu_faults{"cpu_faults", "CPU page faults in it", "faults", Better::neither};
inline const Count to_device{"migrated_to_device_bytes", "What it moved to the device", "bytes",
                             Better::neither};
inline const Count to_host{"migrated_to_host_bytes", "What it moved to the host", "bytes",
                           Better::neither};

/// `results` already holds the `blocking` family's verdicts on the case.
void check_verdicts(const trace::SelfTrace& tracer, const Case& point, Measurement& results);

void count_launch_records(const trace::SelfTrace& tracer, const Case& point, Measurement& results);

void count_migrations(const trace::SelfTrace& tracer, const Case& point, Measurement& results);

}  // namespace stallmap::checks
