#pragma once

namespace stallmap::trace {

/// Has `hook` run before this process ends in a clean way that skips exit handlers: `_exit`,
/// `_Exit` or `quick_exit`, and the SIGTERM with which Python's multiprocessing closes a pool.
/// The hook must be safe in a signal handler. It does not run in a forked child.
void call_before_sudden_exit(void (*hook)());

}  // namespace stallmap::trace
