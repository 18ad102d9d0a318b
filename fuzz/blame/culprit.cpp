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

#include "fuzz/blame/blame.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kHook = R"(import re
from torch._inductor.compiler_bisector import CompilerBisector
CompilerBisector.disable_subsystem = lambda backend, subsystem, name=str: )";
// One pass may run in several stages, where each would redo the work of the other. A node's name ends in a number that
// only tells it from others of the same operator.
constexpr std::string_view kPartName = R"((subsystem.split("_")[-1] + " " + re.sub(r"_\d+$", "", name())))";
constexpr std::string_view kCounterPrefix = "parts.";

constexpr std::string_view kDecomposition = "the decomposition of ";
constexpr std::string_view kLowering = "the lowering of ";
constexpr std::string_view kPass = "the pass ";

// Up to this many parts are tried one by one, which takes one round where halving would take two.
constexpr std::size_t kFewParts = 4;

using Parts = std::vector<std::string>;  // As "lowerings maximum" or "passes remove_noop_ops".

std::string turning_off(const Parts& parts) { return fmt::format("{}{} in {}", kHook, kPartName, parts); }

std::string_view name_of_part(std::string_view part) { return part.substr(part.find(' ') + 1); }

struct Guilty {
  Parts parts;         // Turning these off cures it.
  bool alone = false;  // There is one, and no other would do.
};

class Bisector {
 public:
  Bisector(Laboratory& laboratory, Case subject, const Divergence& wanted)
      : laboratory_(laboratory), subject_(std::move(subject)), wanted_(wanted) {
    const std::string census = fmt::format(R"({}torch._dynamo.utils.counters["parts"].update([{}]))", kHook, kPartName);
    const Reading reading = laboratory.run(Experiment{.subject = subject_, .variant = {.at_start = census}});
    diverges_ = outcome_of(reading.judgement, wanted) == TrialOutcome::diverges;
    for (const StepObservation& step : reading.steps) {
      for (const std::string& counter : std::views::keys(step.counters)) {
        if (counter.starts_with(kCounterPrefix)) reached_.insert(counter.substr(kCounterPrefix.size()));
      }
    }
  }

  [[nodiscard]] bool diverges() const { return diverges_; }

  // Among the parts of one sort: "decomposition", "passes" or "lowerings".
  std::optional<Guilty> search(std::string_view sort) {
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
      if (cures.size() != 1) return Guilty{.parts = cures.empty() ? parts : cures.front()};
      parts = cures.front();
      if (parts.size() == 1) return Guilty{.parts = parts, .alone = true};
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
    const std::vector<Reading> readings = laboratory_.run(experiments);
    std::vector<Parts> cures;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      if (outcome_of(readings[index].judgement, wanted_) == TrialOutcome::agrees) cures.push_back(groups[index]);
    }
    return cures;
  }

  Laboratory& laboratory_;
  Case subject_;
  const Divergence& wanted_;
  bool diverges_ = false;
  std::set<std::string> reached_;
};

std::string describe(const Guilty& guilty, std::string_view single, std::string_view several) {
  std::string_view name = name_of_part(guilty.parts.front());
  // A decomposition goes by its operator's repr: <OpOverload(op='aten.silu', overload='default')>
  if (const std::size_t quote = name.find('\''); quote != std::string_view::npos) {
    name.remove_prefix(quote + 1);
    name = name.substr(0, name.find('\''));
  }
  if (!guilty.alone) return std::string(several);
  return name.contains("pattern") ? "the pattern matcher" : fmt::format("{}{}", single, name);
}

void convict(Finding& finding, const Guilty& guilty, std::string culprit) {
  finding.culprit = std::move(culprit);
  if (finding.workaround.empty()) finding.workaround = turning_off(guilty.parts);
}

// False if the decomposed graph is right.
bool blame_decomposition(Laboratory& laboratory, const Specimen& specimen, Finding& finding) {
  Bisector bisector(laboratory, on_backend(specimen.subject, std::string(kDecomposingBackend)), specimen.divergence);
  if (!bisector.diverges()) return false;
  finding.trials.push_back({.what = fmt::format("backend {}", kDecomposingBackend), .result = "diverges"});
  const std::optional<Guilty> guilty = bisector.search("decomposition");
  if (!guilty) return true;
  finding.culprit = describe(*guilty, kDecomposition, "its decompositions");
  // Inductor may be unable to do without the decomposition.
  const Experiment spared{.subject = specimen.subject, .variant = {.at_start = turning_off(guilty->parts)}};
  if (outcome_of(laboratory.run(spared).judgement, specimen.divergence) == TrialOutcome::agrees) {
    finding.workaround = spared.variant.at_start;
  }
  return true;
}

}  // namespace

void blame_culprit(Laboratory& laboratory, const Specimen& specimen, Finding& finding) {
  if (!finding.needs_vector_code && blame_decomposition(laboratory, specimen, finding)) return;
  Bisector bisector(laboratory, specimen.subject, specimen.divergence);
  // A pass goes first, because an operator that it has wrongly rewritten is often cured by a fallback too.
  if (const auto pass = finding.needs_vector_code ? std::nullopt : bisector.search("passes")) {
    convict(finding, *pass, describe(*pass, kPass, "its graph passes"));
  } else if (const auto lowering = bisector.search("lowerings")) {
    convict(finding, *lowering, describe(*lowering, kLowering, "the code generated for several operators together"));
  }
}

bool is_single_part(std::string_view culprit) {
  return culprit.starts_with(kDecomposition) || culprit.starts_with(kLowering) || culprit.starts_with(kPass);
}

}  // namespace stalemate
