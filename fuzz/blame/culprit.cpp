// Each part of Inductor asks CompilerBisector.disable_subsystem whether to stand aside, and gives its name. Answering
// in the bisector's place lists the parts that a case reaches, and turns any of them off by name.
#include "fuzz/blame/culprit.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/storage/embedded.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {

namespace {

constexpr std::string_view kCounterPrefix = "parts.";

constexpr std::string_view kDecomposition = "the decomposition of ";
constexpr std::string_view kLowering = "the lowering of ";
constexpr std::string_view kPass = "the pass ";

// Up to this many parts are tried one by one, which takes one round where halving would take two.
constexpr std::size_t kFewParts = 4;

using Parts = std::vector<std::string>;  // As "lowerings maximum" or "passes remove_noop_ops".

// Python that turns off each `part` for which the expression is true.
std::string turning_off_if(std::string_view expression) {
  return fmt::format("{}\n\nturn_off(lambda part: {})", blame_files().front().text, expression);
}

std::string turning_off(const Parts& parts) { return turning_off_if(fmt::format("part in {}", parts)); }

std::string_view name_of_part(std::string_view part) { return part.substr(part.find(' ') + 1); }

struct Cure {
  Parts parts;         // Turning these off cures it.
  bool alone = false;  // There is one, and no other would do.
};

class Bisector {
 public:
  Bisector(ExperimentRunner& runner, Case subject, const Divergence& wanted)
      : runner_(runner), subject_(std::move(subject)), wanted_(wanted) {
    const std::string census = turning_off_if(R"(torch._dynamo.utils.counters["parts"].update([part]))");
    const RunResult result = runner.run(Experiment{.subject = subject_, .variant = {.at_start = census}});
    diverges_ = outcome_of(result.judgement, wanted) == TrialOutcome::diverges;
    for (const StepObservation& step : result.steps) {
      for (const std::string& counter : std::views::keys(step.counters)) {
        if (counter.starts_with(kCounterPrefix)) reached_.insert(counter.substr(kCounterPrefix.size()));
      }
    }
  }

  // Among the parts of one sort: "decomposition", "passes" or "lowerings".
  std::optional<Cure> search(std::string_view sort) {
    Parts parts;
    for (const std::string_view part : reached_) {
      // Without the passes that expand higher-order operators, nothing can be lowered.
      const bool required = name_of_part(part).starts_with("decompose_");
      if (part.starts_with(sort) && !required) parts.emplace_back(part);
    }
    if (!diverges_ || parts.empty()) return std::nullopt;
    if (parts.size() > kFewParts && curing({parts}).empty()) return std::nullopt;
    for (bool first = true;; first = false) {
      const std::vector<Parts> cures = curing(split(parts));
      if (cures.empty() && first && parts.size() <= kFewParts) return std::nullopt;
      if (cures.size() != 1) return Cure{.parts = cures.empty() ? parts : cures.front()};
      parts = cures.front();
      if (parts.size() == 1) return Cure{.parts = parts, .alone = true};
    }
  }

 private:
  static std::vector<Parts> split(const Parts& parts) {
    std::vector<Parts> groups(parts.size() <= kFewParts ? parts.size() : 2);
    for (std::size_t index = 0; index < parts.size(); ++index)
      groups[index * groups.size() / parts.size()].push_back(parts[index]);
    return groups;
  }

  std::vector<Parts> curing(const std::vector<Parts>& groups) {
    std::vector<Experiment> experiments;
    experiments.reserve(groups.size());
    for (const Parts& group : groups)
      experiments.push_back({.subject = subject_, .variant = {.at_start = turning_off(group)}});
    const std::vector<RunResult> results = runner_.run(experiments);
    std::vector<Parts> cures;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      if (outcome_of(results[index].judgement, wanted_) == TrialOutcome::agrees) cures.push_back(groups[index]);
    }
    return cures;
  }

  ExperimentRunner& runner_;
  Case subject_;
  const Divergence& wanted_;
  bool diverges_ = false;
  std::set<std::string> reached_;
};

// It stands for hundreds of rewrites, each with bugs of its own.
bool is_pattern_matcher(std::string_view name) { return name.contains("pattern"); }

std::string describe(const Cure& cure, std::string_view single, std::string_view several) {
  std::string_view name = name_of_part(cure.parts.front());
  // A decomposition goes by its operator's repr: <OpOverload(op='aten.silu', overload='default')>
  if (const std::size_t quote = name.find('\''); quote != std::string_view::npos) {
    name.remove_prefix(quote + 1);
    name = name.substr(0, name.find('\''));
  }
  if (!cure.alone) return std::string(several);
  return is_pattern_matcher(name) ? "the pattern matcher" : fmt::format("{}{}", single, name);
}

void set_culprit(Finding& finding, const Cure& cure, std::string culprit) {
  finding.culprit = std::move(culprit);
  if (finding.workaround.empty()) finding.workaround = turning_off(cure.parts);
}

void blame_decomposition(ExperimentRunner& runner, const FailingCase& failing, Finding& finding) {
  const std::optional<Cure> cure = Bisector(runner, failing.subject, failing.divergence).search("decomposition");
  if (!cure) return;
  finding.culprit = describe(*cure, kDecomposition, "its decompositions");
  // Inductor may be unable to do without the decomposition.
  const Experiment spared{.subject = on_backend(failing.subject, route_of_cause(failing.subject.options)),
                          .variant = {.at_start = turning_off(cure->parts)}};
  if (outcome_of(runner.run(spared).judgement, failing.divergence) == TrialOutcome::agrees) {
    finding.workaround = spared.variant.at_start;
  }
}

}  // namespace

void blame_culprit(ExperimentRunner& runner, const FailingCase& failing, Finding& finding) {
  // A bug that the decompositions show has been moved to their backend.
  if (!uses_inductor(failing.subject.options)) return blame_decomposition(runner, failing, finding);
  Bisector bisector(runner, failing.subject, failing.divergence);
  // A pass goes first, because an operator that it has wrongly rewritten is often cured by a fallback too.
  if (const auto pass = finding.needs_vector_code ? std::nullopt : bisector.search("passes")) {
    set_culprit(finding, *pass, describe(*pass, kPass, "its graph passes"));
  } else if (const auto lowering = bisector.search("lowerings")) {
    set_culprit(finding, *lowering,
                describe(*lowering, kLowering, "the code generated for several operators together"));
  }
}

std::optional<Need> pass_needed(ExperimentRunner& runner, const FailingCase& failing) {
  const std::optional<Cure> cure = Bisector(runner, failing.subject, failing.divergence).search("passes");
  if (!cure || !cure->alone || is_pattern_matcher(cure->parts.front())) return std::nullopt;
  return Need{.kind = NeedKind::pass, .name = std::string(name_of_part(cure->parts.front()))};
}

std::string lowering_named_by(const std::string& culprit) {
  return culprit.starts_with(kLowering) ? culprit.substr(kLowering.size()) : "";
}

Experiment without_lowerings(Case subject, const std::vector<std::string>& operators) {
  Parts parts;
  for (const std::string& name : operators) parts.push_back("lowerings " + name);
  return {.subject = std::move(subject), .variant = {.at_start = turning_off(parts)}};
}

bool patches_pytorch(const std::string& workaround) { return workaround.starts_with(blame_files().front().text); }

std::string turning_off_pass(const Need& need) { return turning_off({"passes " + need.name}); }

}  // namespace stalemate
