#pragma once

#include <string>

#include "harness/process.hpp"

// A process cannot open its own IPC handles, so the entries that open one start an exporter.
namespace stallmap {

/// The family that has `serve_as_exporter` as its companion.
inline const std::string kExporterRole = "blocking";

/// Sends the handles of an allocation and of an event, and keeps both until the channel closes.
void serve_as_exporter(Channel& parent);

}  // namespace stallmap
