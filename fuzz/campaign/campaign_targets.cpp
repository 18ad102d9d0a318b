#include "fuzz/campaign/campaign_targets.hpp"

#include "corpus/tables/delivery.hpp"
#include "fuzz/campaign/focus_coverage.hpp"
#include "harness/emitter/emitter.hpp"

namespace stalemate {
namespace {

PoolOptions options_of_target(const CampaignOptions& options) {
  return {.target = options.target,
          .jobs = options.jobs,
          .warm_inductor = uses_inductor(overridden({}, options.path, options.backend)),
          .coverage = true,
          .knob_reset = emit_knob_reset(),
          .knob_probe = emit_knob_probe(),
          .focus = options.aim.focus};
}

std::shared_ptr<OtherVersion> other_version(const CampaignOptions& options, const std::filesystem::path& python,
                                            bool with_focus) {
  PoolOptions wanted = without_imports(options_of_target(options), python);
  wanted.coverage = with_focus;
  if (!with_focus) wanted.focus = {};
  return std::make_shared<OtherVersion>(std::move(wanted), options.executor);
}

bool has_focus_in_pytorch(const Pool& pool) { return !pool.focus().empty() && is_in_pytorch(pool.focus()); }

}  // namespace

CampaignTargets::CampaignTargets(const CampaignOptions& options) : pool_(options_of_target(options)) {
  if (!options.target.imports.empty()) plain_ = other_version(options, {}, has_focus_in_pytorch(pool_));
  if (options.base.empty()) return;
  base_ = plain_ && options.base == options.target.python ? plain_ : other_version(options, options.base, false);
  start_base(*base_, options.target);
}

OtherVersion* CampaignTargets::plain_with_focus() const { return has_focus_in_pytorch(pool_) ? plain_.get() : nullptr; }

TargetInfo CampaignTargets::searched() const {
  TargetInfo target = pool_.info();
  if (base_ && base_->pool().info().triton.empty() && !target.codegen) target.codegen = Codegen::cpp;
  return target;
}

std::vector<Case> CampaignTargets::known_issues(std::vector<Case> all) const {
  return base_ ? known_issues_beyond(*base_, std::move(all)) : all;
}

void CampaignTargets::cancel() {
  pool_.cancel();
  if (plain_) plain_->cancel();
  if (base_) base_->cancel();
}

double CampaignTargets::cpu_s() const {
  return pool_.cpu_s() + (plain_ ? plain_->cpu_s() : 0) + (base_ && base_ != plain_ ? base_->cpu_s() : 0);
}

}  // namespace stalemate
