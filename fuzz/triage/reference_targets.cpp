#include "fuzz/triage/reference_targets.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/versions/seen.hpp"
#include "harness/pool/availability.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace {

bool is_on_users_backend(const Case& subject) {
  return delivery_of(subject.options.path).has_backend && backend_of(subject.options.backend).name.empty();
}

// Nothing is reduced for it, so it names the error, or else the last operator that leads to the wrong value.
std::string unreduced_description(const FailingCase& failing) {
  const Divergence& divergence = failing.divergence;
  std::string head = fmt::format("{} on {}", name_of(divergence.kind), route_of(failing.subject.options));
  if (!divergence.symptom.empty()) return fmt::format("{}: {}", head, divergence.symptom);
  const Case slice = slices_of(failing).front();
  const std::vector<const Statement*> statements = statements_of(slice.program);
  if (statements.empty()) return head;
  const Statement& last = *statements.back();
  return fmt::format("{}, in a result of {}", head,
                     form_of(last) == Form::direct ? operator_called(slice.program, last) : last.op);
}

TrialOutcome record_retry(OtherVersion& version, std::string what, FindingReport& report, ExperimentRunner& runner,
                          const std::atomic<bool>& stop) {
  const double before_s = version.cpu_s();
  TrialOutcome outcome = version.retry(report, stop);
  std::string result = outcome == TrialOutcome::agrees ? "agrees" : "no verdict";
  if (outcome == TrialOutcome::diverges) {
    // An old bug in the same operator must not answer for a new one.
    const Divergence& divergence = report.finding.divergence;
    const bool is_same =
        severity_of(divergence.kind) == Severity::loud || is_on_record(divergence, version.run(report.reduced).seen);
    result = is_same ? "diverges" : "diverges in another way";
    if (!is_same) outcome = TrialOutcome::unclear;
  }
  runner.charge(version.cpu_s() - before_s);
  report.finding.trials.push_back({.what = std::move(what), .result = std::move(result)});
  return outcome;
}

}  // namespace

bool ReferenceTargets::can_compare(const Case& subject) const {
  return base_ || plain_ || is_on_users_backend(subject);
}

std::optional<FailingCase> ReferenceTargets::own_part(const FailingCase& failing, ExperimentRunner& runner) {
  Case subject = failing.subject;
  const bool stands_in =
      is_on_users_backend(subject) && !(base_ && has_backend(base_->pool().info(), subject.options.backend));
  if (stands_in) subject = on_backend(std::move(subject), std::string(backend_at(Stage::autograd).name));

  std::vector<SeenDivergence> record;
  if (stands_in && !base_) {
    record = seen_in(runner.run(Experiment{.subject = subject}).judgement);
  } else {
    const Replayed replayed = (base_ ? base_ : plain_)->run(std::move(subject));
    runner.charge(replayed.cpu_s);
    record = replayed.seen;
  }

  FailingCase own = failing;
  std::erase_if(own.others, [&](const Divergence& each) { return is_on_record(each, record); });
  if (!is_on_record(failing.divergence, record)) return own;
  if (base_) note_base_bug(unreduced_description(failing));
  if (own.others.empty()) return std::nullopt;
  own.divergence = std::ranges::min(own.others, {}, [](const Divergence& each) { return severity_of(each.kind); });
  return own;
}

bool ReferenceTargets::try_on_base(FindingReport& report, ExperimentRunner& runner, const std::atomic<bool>& stop) {
  if (!base_) return true;
  Finding& finding = report.finding;
  const std::string& version = base_->pool().info().torch_version;
  const TrialOutcome outcome = record_retry(*base_, "the base, PyTorch " + version, report, runner, stop);
  runner.check_not_cancelled();
  if (outcome == TrialOutcome::diverges) note_base_bug(finding.signature);
  if (outcome == TrialOutcome::agrees && base_ == plain_) finding.needs_imports = true;
  if (outcome == TrialOutcome::agrees && std::is_lt(compare_versions(version, finding.target.torch_version)))
    finding.last_good = version;
  return outcome != TrialOutcome::diverges;
}

void ReferenceTargets::try_without_imports(FindingReport& report, ExperimentRunner& runner,
                                           const std::atomic<bool>& stop) {
  Finding& finding = report.finding;
  if (!plain_) return;
  if (plain_ != base_ && !is_on_users_backend(report.reduced)) {
    const TrialOutcome outcome = record_retry(*plain_, "without the --import files", report, runner, stop);
    if (outcome != TrialOutcome::unclear) finding.needs_imports = outcome == TrialOutcome::agrees;
  }
  // An older version may be right only for lack of the imports.
  if (finding.needs_imports != false) finding.last_good.clear();
}

void ReferenceTargets::note_base_bug(std::string line) {
  line = Scrubber().text(line);
  const std::scoped_lock lock(mutex_);
  ++base_bugs_[line];
}

Tally ReferenceTargets::base_bugs() const {
  const std::scoped_lock lock(mutex_);
  return base_bugs_;
}

}  // namespace stalemate
