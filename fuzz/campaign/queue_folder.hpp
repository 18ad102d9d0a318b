// The failing cases that triage has not settled, in DIR/waiting/, so that they outlast the run which met them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/reduce/symptom.hpp"

namespace stalemate {

// One file for each, named after its case's fingerprint.
class QueueFolder {
 public:
  QueueFolder(const std::filesystem::path& campaign, std::string torch_version)
      : folder_(campaign / "waiting"), torch_version_(std::move(torch_version)) {}

  // Those that earlier runs left and that are `wanted` now. The others stay for a later run, and so do those of a newer
  // PyTorch, which this one may be unable to show. Damaged files are removed, and so are the oldest of too many.
  std::vector<FailingCase> resume(const std::function<bool(const FailingCase&)>& wanted);

  void add(const FailingCase& failing);

  // Of those that were resumed or added, removes all but these.
  void keep_only(const std::set<std::uint64_t>& unsettled);

  [[nodiscard]] std::int64_t size() const { return std::ssize(ours_) + left_; }

 private:
  [[nodiscard]] std::filesystem::path file_of(std::uint64_t id) const;

  std::filesystem::path folder_;
  std::string torch_version_;
  std::set<std::uint64_t> ours_;
  std::int64_t left_ = 0;
};

}  // namespace stalemate
