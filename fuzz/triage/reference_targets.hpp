// Tells a divergence that a change has caused from one that PyTorch has without it.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "fuzz/run/experiments.hpp"
#include "fuzz/versions/other_version.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// Safe to use from any thread.
class ReferenceTargets {
 public:
  // `base` is that of --base, and `plain` the target without its imports. Either may be null, and they may be one.
  ReferenceTargets(std::shared_ptr<OtherVersion> base, std::shared_ptr<OtherVersion> plain)
      : base_(std::move(base)), plain_(std::move(plain)) {}

  [[nodiscard]] bool has_base() const { return base_ != nullptr; }

  // Whether `own_part` can say anything of the case.
  [[nodiscard]] bool can_compare(const Case& subject) const;

  // The case with only those divergences that the reference does not repeat, value for value. Empty if there is none.
  // The reference is the base, or else the target without its imports. Where that lacks the case's backend, the
  // backend that stops at AOTAutograd takes its place. It costs one run, and no reduction.
  std::optional<FailingCase> own_part(const FailingCase& failing, ExperimentRunner& runner);

  // Runs a finding's case on the base. Returns false if the base gets it wrong too, so that it does not count.
  bool try_on_base(FindingReport& report, ExperimentRunner& runner, const std::atomic<bool>& stop);

  // Runs it without the imports.
  void try_without_imports(FindingReport& report, ExperimentRunner& runner, const std::atomic<bool>& stop);

  // What the base has too, in a line for each.
  [[nodiscard]] Tally base_bugs() const;

 private:
  void note_base_bug(std::string line);

  std::shared_ptr<OtherVersion> base_;
  std::shared_ptr<OtherVersion> plain_;
  mutable std::mutex mutex_;
  Tally base_bugs_;
};

}  // namespace stalemate
