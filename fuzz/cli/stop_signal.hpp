// Ctrl-C and SIGTERM as a request to wind up.
#pragma once

#include <atomic>
#include <exception>

namespace stalemate {

// From now on, either sets the flag that is returned. A second Ctrl-C ends the process at once.
const std::atomic<bool>& catch_stop_signals();

// Thrown by a command that was stopped before it had a verdict. Once all is cleaned up, `main` ends by the signal.
struct Interrupted : std::exception {};

// Dies of the signal that set the flag, so that a shell or a CI service does not take half a run for a pass.
[[noreturn]] void end_by_stop_signal();

}  // namespace stalemate
