// The same cases replayed on several versions of PyTorch, side by side.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fuzz/versions/replay.hpp"

namespace stalemate {

// Every column of a matrix has the same cases in the same order.
struct VersionColumn {
  std::string label;  // The version, and a number if an earlier column has it too.
  Target target;
  TargetInfo info;
  std::vector<Replayed> results;
};

// What moving from one column to the next does. A case that either skipped is in no list.
struct Upgrade {
  std::string from;
  std::string to;
  std::vector<std::string> gained;   // The files that diverged and now agree.
  std::vector<std::string> lost;     // Those that agreed and now diverge.
  std::vector<std::string> changed;  // Those that now diverge with another kind.
};

std::vector<Upgrade> upgrades_along(std::span<const VersionColumn> columns);

// A row for each case, then the detail of each cell that is not as expected, then the upgrades.
std::string write_matrix(std::span<const VersionColumn> columns);

}  // namespace stalemate
