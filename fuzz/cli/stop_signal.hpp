// Ctrl-C and SIGTERM as a request to wind up.
#pragma once

#include <atomic>

namespace stalemate {

// From now on, either sets the flag that is returned. A second Ctrl-C ends the process at once.
const std::atomic<bool>& catch_stop_signals();

}  // namespace stalemate
