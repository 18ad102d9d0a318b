// The suspects that triage has not settled, in DIR/waiting/, so that they outlast the run which met them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <vector>

#include "fuzz/triage/triage.hpp"

namespace stalemate {

// One file for each, named after its case's fingerprint.
class WaitingRoom {
 public:
  explicit WaitingRoom(const std::filesystem::path& campaign) : folder_(campaign / "waiting") {}

  // Those that earlier runs left and that are `wanted` now. The others stay for a later run. Damaged files are removed,
  // and so are the oldest of too many.
  std::vector<Suspect> resume(const std::function<bool(const Suspect&)>& wanted);

  void add(const Suspect& suspect);

  // Of those that were resumed or added, removes all but these.
  void keep_only(const std::set<std::uint64_t>& unsettled);

  [[nodiscard]] std::int64_t size() const { return std::ssize(ours_) + left_; }

 private:
  [[nodiscard]] std::filesystem::path file_of(std::uint64_t id) const;

  std::filesystem::path folder_;
  std::set<std::uint64_t> ours_;
  std::int64_t left_ = 0;
};

}  // namespace stalemate
