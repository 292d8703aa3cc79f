#pragma once

#include "cuda/rig.hpp"
#include "schema/axis.hpp"
#include "support/size.hpp"

// The axes that several families share.
namespace stallmap::axis {

inline const Strings kMemoryNames = {"pageable", "pinned",         "registered", "managed",
                                     "device",   "write-combined", "huge-page"};
inline const Strings kStreamNames = {"legacy", "per-thread", "blocking", "nonblocking"};

inline const auto measure = choice_axis("measure", "Which of the family's experiments");
inline const auto call = choice_axis("call", "The CUDA function");
inline const auto detail = choice_axis("detail", "Which form of the call");
inline const auto src = choice_axis<Memory>("src", "Memory that is read", kMemoryNames);
inline const auto dst =
    choice_axis<Memory>("dst", "Memory that is written, or the call's only buffer", kMemoryNames);
inline const auto bytes =
    number_axis("bytes", "Size of the data, or of a kernel's arguments", "bytes", 0, 1024 * GiB);
inline const auto stream = choice_axis<StreamKind>(
    "stream", "The call's stream; if it takes none, the default-stream mode", kStreamNames);
inline const auto streams = number_axis("streams", "How many streams", "streams", 1, 128);
inline const auto threads = number_axis("threads", "How many host threads", "threads", 1, 128);

}  // namespace stallmap::axis

namespace stallmap {

inline const std::vector kAllMemory = {Memory::pageable, Memory::pinned, Memory::registered,
                                       Memory::managed, Memory::device};
inline const std::vector kDefaultStreams = {StreamKind::legacy, StreamKind::per_thread};
inline const std::vector kCreatedStreams = {StreamKind::blocking, StreamKind::nonblocking};
inline const std::vector kAllStreams = {StreamKind::legacy, StreamKind::per_thread,
                                        StreamKind::blocking, StreamKind::nonblocking};

}  // namespace stallmap
