// Divides a little of the search's CPU time between the delivery paths other than compile.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/target.hpp"

namespace stalemate {

class PathShares {
 public:
  using Clock = std::chrono::steady_clock;

  // With a path, that one gets it all. Otherwise those that the target has share about an eighth, after the first
  // minute.
  PathShares(std::optional<Path> only, const TargetInfo& target, Clock::time_point now = Clock::now());

  [[nodiscard]] Path next(Clock::time_point now = Clock::now()) const;

  // A path that has had no case, once the search can afford one. Each opens a part of the compiler that no other does.
  [[nodiscard]] std::optional<Path> untried(Clock::time_point now = Clock::now()) const;

  // It gets no further case. Returns whether another path is left.
  bool close(Path path);

  // Every case counts, on whichever path.
  void begin(Path path);
  void finish(Path path, double cpu_s);

 private:
  struct Account {
    Path path = Path::compile;
    double case_cpu_s = 1;  // A running mean, for the cases still in flight.
    double cpu_s = 0;
    int in_flight = 0;

    [[nodiscard]] double committed_s() const { return cpu_s + (in_flight * case_cpu_s); }
  };

  Account* find(Path path);

  std::optional<Path> only_;
  Clock::time_point opens_;
  std::vector<Account> accounts_;
  double total_cpu_s_ = 0;
};

}  // namespace stalemate
