#include "fuzz/check/inquest.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/investigation.hpp"
#include "fuzz/triage/signature.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {
namespace {

// A history changes many things in turn. Only what differs from its first call is likely to matter to the last.
Description first_and_last_call(const Suspect& suspect) {
  Case subject = truncated({suspect.subject, suspect.divergence});
  const Call* first = steps_of<Call>(subject).front();
  for (std::size_t index = call_of(subject, subject.history.size() - 1); index-- > 0;) {
    const auto* call = std::get_if<Call>(&subject.history[index]);
    if (call != nullptr && call != first) erase_at(subject.history, index);
  }
  return Description({std::move(subject), suspect.divergence});
}

}  // namespace

Inquest::Inquest(Pool& pool, TriageOptions options, std::function<double()> seconds_left)
    : pool_(&pool), options_(std::move(options)), seconds_left_(std::move(seconds_left)) {}

std::optional<Finding> Inquest::explain(const Suspect& suspect) {
  if (const auto causes = casebook_.resembled_by(first_and_last_call(suspect)); !causes.empty()) {
    if (auto earlier = finding_of(*causes.front())) return earlier;
  }
  if (seconds_left_() < seconds_to_conclude(suspect.subject) / 2) return keep_unreduced(suspect);
  try {
    const std::atomic<bool> never = false;
    Laboratory laboratory(*pool_, options_.executor, never, cpu_s_);
    Conclusion conclusion = conclude(suspect, laboratory, casebook_, options_, seconds_left_);
    if (auto* report = std::get_if<FindingReport>(&conclusion)) return keep(std::move(*report));
    const auto* repeated = std::get_if<Repeated>(&conclusion);
    if (repeated == nullptr) return std::nullopt;
    if (auto earlier = finding_of(*repeated->cause)) return earlier;
  } catch (const Abandoned&) {
    pool_->check_alive();
  }
  return keep_unreduced(suspect);
}

std::optional<Finding> Inquest::finding_of(const PastFinding& cause) const {
  const auto found = std::ranges::find_if(
      reports_, [&](const FindingReport& report) { return have_one_cause(report.finding, cause.finding); });
  return found == reports_.end() ? std::nullopt : std::optional(found->finding);
}

Finding Inquest::keep(FindingReport report) {
  save_finding(options_.campaign, report);
  return reports_.emplace_back(std::move(report)).finding;
}

Finding Inquest::keep_unreduced(const Suspect& suspect) {
  const Case subject = truncated({suspect.subject, suspect.divergence});
  const Kind kind = suspect.divergence.kind;
  Finding finding{.kind = kind,
                  .severity = severity_of(kind),
                  .first_seen_s = suspect.seen_s,
                  .divergence = suspect.divergence,
                  .target = pool_->info(),
                  .path = subject.options.path};
  sign(finding, subject, {});
  finding.signature = fmt::format("{} on {}, not reduced", name_of(kind), route_of(subject.options));
  for (const FindingReport& report : reports_) {
    if (report.finding.signature == finding.signature) return report.finding;
  }
  for (const std::filesystem::path& file : options_.target.imports) finding.imports.push_back(file.filename());
  ReproducerOptions wanted = reproducer_options(subject, options_.target);
  wanted.needs_vector_code = uses_inductor(subject.options) && finding.target.preloads_sleef;
  return keep(
      {.finding = finding, .reduced = subject, .reproducer = write_reproducer(subject, suspect.divergence, wanted)});
}

}  // namespace stalemate
