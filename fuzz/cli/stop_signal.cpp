#include "fuzz/cli/stop_signal.hpp"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace stalemate {
namespace {

using Clock = std::chrono::steady_clock;

// `timeout` signals both a process and its group. Signals this close together are one request, not a second.
constexpr std::chrono::milliseconds kEcho{200};

std::atomic<bool> stop_requested;
std::atomic<int> stopping_signal;
std::atomic<Clock::time_point> stop_requested_at;

void on_stop_signal(int number) {
  if (!stop_requested) {
    stop_requested_at = Clock::now();
    stopping_signal = number;
    stop_requested = true;
  } else if (number == SIGINT && Clock::now() - stop_requested_at.load() > kEcho) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

const std::atomic<bool>& catch_stop_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  return stop_requested;
}

void end_by_stop_signal() {
  std::fflush(nullptr);
  std::signal(stopping_signal, SIG_DFL);
  std::raise(stopping_signal);
  std::abort();
}

}  // namespace stalemate
