#include "fuzz/triage/investigation.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/reducer.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "fuzz/triage/carriers.hpp"
#include "fuzz/triage/signature.hpp"
#include "reports/reproducer/reproducer.hpp"

namespace stalemate {
namespace {

// CPU seconds. Past the first, a reduction no longer tidies data. Past the second, one finding costs too many others.
constexpr double kPolishBudget = 20;
constexpr double kReductionBudget = 90;

// Wall seconds, on a machine that is busy with the search.
constexpr double kSecondsToPolish = 10;  // Under Inductor.
constexpr double kSecondsToSave = 1;     // And for the campaign to collect the finding.

// Candidates at once. Inductor's share one run of the C++ compiler; on other backends a spare one is only waste.
constexpr std::size_t kInductorWidth = 3;

// A case that diverges in both of its first runs is taken to be steady. Otherwise its rate is measured.
constexpr int kFirstReruns = 2;
constexpr int kMostReruns = 5;

// A specimen this close to a cause's witness has no room left for a second bug.
constexpr std::size_t kSpareStatements = 1;

// A case with more statements was cut short, and to try a stand-in for each would take too long.
constexpr std::size_t kMostStatementsToSubstitute = 8;

// Then no other backend is worth a run, which on a whole program costs as much as one of Inductor.
bool is_raised_after_decomposition(const Divergence& divergence) {
  return divergence.symptom.contains("_inductor/") && !divergence.symptom.contains("decomposition");
}

class Investigation {
 public:
  Investigation(Laboratory& laboratory, Casebook& casebook, const TriageOptions& options,
                const std::function<double()>& seconds_left)
      : laboratory_(laboratory), casebook_(casebook), options_(options), seconds_left_(seconds_left) {}

  Conclusion run(const Suspect& suspect) {
    const std::optional<Specimen> slice = first_slice({suspect.subject, suspect.divergence});
    if (!slice) return Unconfirmed{};
    Reduction reduction = reduce_cheaply(*slice);
    if (repeated_) return Repeated{repeated_};

    Specimen specimen = on_lowest_backend(std::move(reduction.specimen));
    specimen.subject = canonical(std::move(specimen.subject));
    finding_ = {.first_seen_s = suspect.seen_s, .minimal = reduction.minimal, .target = laboratory_.target()};
    const std::optional<Reading> reading = confirm(specimen);
    if (!reading) return Unconfirmed{};

    explain(specimen, *reading);
    laboratory_.check_not_cancelled();
    finding_.known = find_known_issue(finding_, specimen.subject, options_.known_issues);
    if (auto earlier = casebook_.add(finding_, specimen.subject)) return Repeated{std::move(earlier)};
    std::string reproducer = reproduce(specimen);
    finding_.triage_cpu_s = laboratory_.cpu_s();
    return FindingReport{
        .finding = finding_, .reduced = std::move(specimen.subject), .reproducer = std::move(reproducer)};
  }

 private:
  std::optional<Specimen> showing(Case subject, const Divergence& wanted, const CompiledVariant& variant = {}) {
    const Reading reading = laboratory_.run(Experiment{.subject = subject, .variant = variant});
    const Divergence* found = find_symptom(reading.judgement, wanted);
    return found == nullptr ? std::nullopt : std::optional(Specimen{std::move(subject), *found});
  }

  std::optional<Specimen> on_a_lower_backend(const Specimen& specimen) {
    for (Case& rung : rungs_below(specimen.subject)) {
      if (is_raised_after_decomposition(specimen.divergence) && !uses_inductor(rung.options)) continue;
      if (auto lower = showing(std::move(rung), specimen.divergence)) return lower;
    }
    return std::nullopt;
  }

  Specimen on_lowest_backend(Specimen specimen) { return on_a_lower_backend(specimen).value_or(std::move(specimen)); }

  // The boldest slice that shows the symptom, on the cheapest backend that does.
  std::optional<Specimen> first_slice(Specimen specimen) {
    specimen.subject.expectations.clear();
    specimen.subject.issue.reset();
    for (const Case& slice : slices_of(specimen)) {
      if (auto lower = on_a_lower_backend({slice, specimen.divergence})) return lower;
      if (auto same = showing(slice, specimen.divergence)) return same;
    }
    // A flaky one gets another chance, whole.
    const Reading reading = laboratory_.run_on_stock(specimen.subject);
    const Divergence* found = find_symptom(reading.judgement, specimen.divergence);
    return found == nullptr ? std::nullopt : std::optional(Specimen{specimen.subject, *found});
  }

  // A bug in a decomposition can be reduced without generating any code.
  Reduction reduce_cheaply(const Specimen& slice) {
    if (route_of(slice.subject.options) != "inductor" || is_repeat(slice)) return reduce_with(slice, {});
    if (is_raised_after_decomposition(slice.divergence)) return reduce_with(slice, deepest_cache_variant(slice));
    if (const auto decomposed =
            showing(on_backend(slice.subject, std::string(kDecomposingBackend)), slice.divergence)) {
      Reduction reduction = reduce_with(*decomposed, {});
      if (repeated_) return reduction;
      if (auto back = showing(on_backend(reduction.specimen.subject, "inductor"), reduction.specimen.divergence)) {
        return {.specimen = std::move(*back), .minimal = reduction.minimal};
      }
    }
    return reduce_with(slice, deepest_cache_variant(slice));
  }

  // Where both graph caches are stale, some smaller programs are wrong in the outer one only. Turning that one off
  // keeps the reduction from sliding to them.
  CompiledVariant deepest_cache_variant(const Specimen& slice) {
    const Reading reading = laboratory_.run(Experiment{.subject = slice.subject});
    const std::size_t call = call_of(slice.subject, slice.divergence.step);
    const CompiledVariant inner{.at_start = std::string(kAotCacheOff)};
    const bool hit = counted(reading, call, "aot_autograd.autograd_cache_hit") > 0;
    return hit && showing(slice.subject, slice.divergence, inner) ? inner : CompiledVariant{};
  }

  Reduction reduce_with(const Specimen& specimen, const CompiledVariant& variant) {
    const auto test = [&](std::span<const Case> candidates, const Divergence& wanted) {
      std::vector<Experiment> experiments;
      for (const Case& candidate : candidates) experiments.push_back({.subject = candidate, .variant = variant});
      std::vector<std::optional<Divergence>> divergences;
      for (const Reading& reading : laboratory_.run(experiments)) {
        const Divergence* found = find_symptom(reading.judgement, wanted);
        divergences.push_back(found == nullptr ? std::nullopt : std::optional(*found));
      }
      return divergences;
    };
    return reduce(
        specimen,
        {.test = test,
         .sample = [&](const Case& subject) { return laboratory_.sample(subject); },
         .effort = [&](const Specimen& best) { return effort_for(best); },
         .width =
             route_of(specimen.subject.options) == "inductor" && !specimen.subject.program.model ? kInductorWidth : 1});
  }

  Effort effort_for(const Specimen& best) {
    const double spare_s = seconds_left_() - seconds_to_conclude(best.subject);
    if (is_repeat(best) || laboratory_.cpu_s() > kReductionBudget || spare_s < 0) return Effort::stop;
    const bool hurried = uses_inductor(best.subject.options) && spare_s < kSecondsToPolish;
    return hurried || laboratory_.cpu_s() > kPolishBudget ? Effort::essential : Effort::full;
  }

  bool is_repeat(Specimen specimen) {
    if (repeated_) return true;
    if (specimen.subject.options.backend == kDecomposingBackend) specimen.subject.options.backend = "inductor";
    const Description description(specimen);
    const auto causes = casebook_.resembled_by(description);
    const auto found = std::ranges::find_if(causes, [&](const auto& cause) {
      return !cleared_.contains(cause) && has_cause(specimen, description, cause);
    });
    if (found != causes.end()) repeated_ = *found;
    return repeated_ != nullptr;
  }

  // To resemble a cause is not enough, or an old bug would mask every new one in a program that holds its operator.
  bool has_cause(const Specimen& specimen, const Description& description,
                 const std::shared_ptr<const PastFinding>& cause) {
    if (is_proved_by_resemblance(*cause)) return true;
    const Finding& finding = cause->finding;
    if (description.backend != cause->witness.backend) return false;
    // One workaround cures an operator's bugs for both, so the reduction must first show that the integers can go.
    if (is_of_arithmetic(finding) && description.ingredients.contains(kIntegerInput) &&
        !cause->needs.contains(kIntegerInput))
      return false;
    const bool small = description.statements <= cause->witness.statements + kSpareStatements;
    // A workaround for stale code cures whatever is stale in that layer, so all other changes must be gone first.
    if (finding.stale && description.changes != cause->witness.changes) return false;
    // Scalar code, too, cures many bugs.
    if (!small && (finding.needs_vector_code || cause->needs.empty())) return false;
    const std::optional<Experiment> spared = with_workaround(finding, specimen.subject);
    if (!spared) return small && !finding.stale && !cause->needs.empty() && description.changes.empty();
    const bool cured = outcome_of(laboratory_.run(*spared).judgement, specimen.divergence) == TrialOutcome::agrees;
    if (!cured) cleared_.insert(cause);
    return cured;
  }

  // Updates the specimen's divergence. Empty if the case never diverges on stock.
  std::optional<Reading> confirm(Specimen& specimen) {
    std::optional<Reading> diverged;
    while (finding_.reruns < (finding_.reruns_diverged == finding_.reruns ? kFirstReruns : kMostReruns)) {
      Reading reading = laboratory_.run_on_stock(specimen.subject);
      ++finding_.reruns;
      if (const Divergence* found = find_symptom(reading.judgement, specimen.divergence)) {
        ++finding_.reruns_diverged;
        specimen.divergence = *found;
        diverged = std::move(reading);
      }
    }
    finding_.flaky = finding_.reruns_diverged < finding_.reruns;
    specimen.subject = truncated(specimen);
    return diverged;
  }

  void explain(const Specimen& specimen, const Reading& reading) {
    finding_.divergence = specimen.divergence;
    finding_.path = specimen.subject.options.path;
    finding_.kind = specimen.divergence.kind;
    finding_.severity = severity_of(finding_.kind);
    blame_layer(laboratory_, specimen, reading, finding_);
    const bool small = statements_of(specimen.subject.program).size() <= kMostStatementsToSubstitute;
    const bool substitute = small && !finding_.flaky && is_signed_by_operators(finding_, specimen.subject);
    sign(finding_, specimen.subject,
         substitute ? needed_operators(laboratory_, specimen) : operators_in(specimen.subject));
    // Each of the search's dozen runs would compile the whole of a user's model.
    const bool affordable = !specimen.subject.program.model || laboratory_.cpu_s() < kPolishBudget;
    if (finding_.layer == "inductor" && !finding_.stale && !finding_.flaky && affordable &&
        seconds_left_() > seconds_to_conclude(specimen.subject)) {
      blame_culprit(laboratory_, specimen, finding_);
    }
  }

  std::string reproduce(const Specimen& specimen) {
    ReproducerOptions wanted = reproducer_options(specimen.subject, options_.target);
    wanted.needs_vector_code = finding_.needs_vector_code;
    for (const std::filesystem::path& file : options_.target.imports) finding_.imports.push_back(file.filename());
    std::string script = write_reproducer(specimen.subject, specimen.divergence, wanted);
    const bool agrees = try_reproducer(script, wanted).agrees;
    // Blame tries scalar code for plain bugs only.
    if (agrees && !wanted.needs_vector_code && uses_inductor(specimen.subject.options) &&
        finding_.target.preloads_sleef) {
      wanted.needs_vector_code = true;
      std::string vectorised = write_reproducer(specimen.subject, specimen.divergence, wanted);
      finding_.needs_vector_code = try_reproducer(vectorised, wanted).diverges;
      if (finding_.needs_vector_code) return vectorised;
    }
    return script;
  }

  BareRun try_reproducer(const std::string& script, const ReproducerOptions& written) {
    const auto run_with = [&](std::optional<bool> vectorizes) {
      const BareRun run = run_bare(
          options_.target.python, script, [&] { return seconds_left_() <= kSecondsToSave; }, vectorizes,
          options_.target.models);
      laboratory_.charge(run.cpu_s);
      return run;
    };
    const TargetInfo& target = finding_.target;
    const bool vectorizes = !target.vector_isa.empty() && (written.needs_vector_code || !target.preloads_sleef);
    BareRun run = run_with(vectorizes);
    // Without its probes, Inductor may choose instructions that the C++ compiler does not know.
    if (vectorizes && !run.diverges) run = run_with(std::nullopt);
    finding_.reproduces = run.diverges;
    return run;
  }

  Laboratory& laboratory_;
  Casebook& casebook_;
  const TriageOptions& options_;
  const std::function<double()>& seconds_left_;
  std::shared_ptr<const PastFinding> repeated_;
  std::set<std::shared_ptr<const PastFinding>> cleared_;  // Their workarounds did not cure this suspect.
  Finding finding_;
};

}  // namespace

double seconds_to_conclude(const Case& subject) {
  constexpr double kWithKernels = 20;
  constexpr double kWithout = 10;
  constexpr double kWithLibraries = 60;
  if (subject.options.path == Path::aoti) return kWithLibraries;
  return uses_inductor(subject.options) ? kWithKernels : kWithout;
}

Conclusion conclude(const Suspect& suspect, Laboratory& laboratory, Casebook& casebook, const TriageOptions& options,
                    const std::function<double()>& seconds_left) {
  return Investigation(laboratory, casebook, options, seconds_left).run(suspect);
}

}  // namespace stalemate
