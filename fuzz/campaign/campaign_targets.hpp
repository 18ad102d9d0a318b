// The PyTorch that a campaign tests, and those that it compares that one with.
#pragma once

#include <memory>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/versions/other_version.hpp"

namespace stalemate {

class CampaignTargets {
 public:
  // Starts the target and the base. Throws as Pool's constructor does.
  explicit CampaignTargets(const CampaignOptions& options);

  [[nodiscard]] Pool& pool() { return pool_; }

  // Each is null where there is none. They are one if the base is the target's own PyTorch.
  [[nodiscard]] const std::shared_ptr<OtherVersion>& base() const { return base_; }
  [[nodiscard]] const std::shared_ptr<OtherVersion>& plain() const { return plain_; }

  // Null unless the target without its imports has the same focus.
  [[nodiscard]] OtherVersion* plain_with_focus() const;

  // The target as the search should take it: with C++ kernels alone, if the base could clear no case with Triton's.
  [[nodiscard]] TargetInfo searched() const;

  // Those that can be findings.
  [[nodiscard]] std::vector<Case> known_issues(std::vector<Case> all) const;

  void cancel();
  [[nodiscard]] double cpu_s() const;

 private:
  Pool pool_;
  std::shared_ptr<OtherVersion> plain_;
  std::shared_ptr<OtherVersion> base_;
};

}  // namespace stalemate
