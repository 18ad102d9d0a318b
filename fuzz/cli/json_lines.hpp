// What --json prints as the last line of standard output. The field names are its keys, so they must not change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/replay.hpp"
#include "harness/target.hpp"

namespace stalemate {

struct ReplayLine {
  std::int64_t cases = 0;
  std::int64_t calls_compared = 0;
  std::int64_t diverged = 0;    // Expected or not, minor kinds included.
  std::int64_t unexpected = 0;  // The cases that regressed.
  std::int64_t now_fixed = 0;
  std::int64_t skipped = 0;
  std::int64_t unreadable = 0;
  std::string torch_version;  // Empty if there was no case to start the target for.
  std::vector<Replayed> results;
};

struct ReduceLine {
  std::string folder;
  std::string signature;
};

struct DoctorLine {
  bool healthy = false;
  bool vectorized = false;
  bool control_agrees = false;
  bool fault_caught = false;
  TargetInfo target;
};

void print_json(const ReplayLine& line);
void print_json(const ReduceLine& line);
void print_json(const DoctorLine& line);

}  // namespace stalemate
