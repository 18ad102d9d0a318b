#include "fuzz/triage/cause.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/blame/need_search.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/blame/python_needs.hpp"
#include "fuzz/reduce/slice.hpp"

namespace stalemate {
namespace {

// Only a reduction that was cut short leaves more. A title cannot hold them, and trying each would take too long.
constexpr std::size_t kMostOperators = 8;

constexpr std::string_view kLostAliasing = "only eager shares the memory";

std::string phrase_of(const Need& need) {
  if (need.kind == NeedKind::pass) return "the pass " + need.name;
  if (need.kind == NeedKind::python && need.also.size() > 1)
    return fmt::format("{} or {} like it", need.name, need.also.size());
  const std::string names =
      need.also.empty() ? need.name : fmt::format("{} or {}", need.name, fmt::join(need.also, " or "));
  if (need.kind == NeedKind::context) return fmt::format("a context of {}", names);
  return need.kind == NeedKind::setter ? fmt::format("a setter of {}", names) : names;
}

bool is_caught_error(const Cause& cause) { return kind_of(cause) == Kind::value && !cause.symptom.empty(); }

std::string listed(std::string_view preposition, const std::vector<std::string>& items) {
  return items.empty() ? "" : fmt::format(" {} {}", preposition, fmt::join(items, ", "));
}

// Whether code that was compiled for one state is run in another.
bool is_stale_code(const Cause& cause) {
  const auto has = [&](NeedKind kind) { return std::ranges::contains(cause.needs, kind, &Need::kind); };
  return has(NeedKind::change) && has(NeedKind::memory);
}

// A need that says where a bug is, so that needs of some other kinds only choose the form in which it shows.
struct Anchor {
  NeedKind need;
  bool (*applies)(const Cause&);
  std::vector<NeedKind> incidental;
};

std::vector<Anchor> anchors() {
  using enum NeedKind;
  return {
      // A pass returns the wrong tensor, whichever operator and operands it rewrote.
      {pass, [](const Cause&) { return true; }, {op, family, argument, data, dtype, layout}},
      // An operator raises an error of its own, whatever leads up to it.
      {op,
       [](const Cause& cause) { return kind_of(cause) == Kind::exception && !cause.symptom.empty(); },
       {argument, data, dtype, layout, construct}},
      // A guard or a cache misses a change or an operator, whatever else the program does.
      {memory,
       [](const Cause& cause) { return is_stale_code(cause) || std::ranges::any_of(cause.needs, is_of_operator); },
       {argument, data, dtype, layout, construct}},
      // If it has missed a change, the operators only make that visible.
      {change, is_stale_code, {op, family}},
      // A context is not left, whichever knob that shows in.
      {context, [](const Cause& cause) { return kind_of(cause) == Kind::state_leak; }, {knob}},
  };
}

}  // namespace

Kind kind_of(const Cause& cause) {
  return static_cast<Kind>(std::ranges::find(kKindNames, cause.kind) - kKindNames.begin());
}

std::string symptom_of(const Divergence& divergence) {
  if (divergence.property == Property::python_value) return caught_errors_in(divergence);
  if (divergence.kind != Kind::aliasing) return divergence.symptom;
  return std::string(divergence.eager.starts_with("shared") ? kLostAliasing : "only compiled code shares the memory");
}

Cause cause_of(const Finding& finding, const Case& reduced) {
  Cause cause{.kind = std::string(name_of(finding.kind)),
              .route = route_of_cause(reduced.options),
              .layer = finding.layer,
              .stale = finding.stale,
              .needs = finding.needs.value_or(std::vector<Need>{})};
  // Stale code can go wrong in any way, and an error that the program itself raises says nothing of the compiler.
  const bool any_symptom = is_stale_code(cause) || std::ranges::contains(cause.needs, kErrorInsideTry, &Need::name);
  if (!any_symptom) cause.symptom = symptom_of(finding.divergence);
  return cause;
}

// Dynamic shapes are a way to compile and no part of the program, so they are never incidental.
Cause identity_of(Cause cause) {
  for (const Anchor& anchor : anchors()) {
    if (!anchor.applies(cause) || !std::ranges::contains(cause.needs, anchor.need, &Need::kind)) continue;
    std::erase_if(cause.needs, [&](const Need& need) {
      return std::ranges::contains(anchor.incidental, need.kind) && need.name != kDynamicShapes;
    });
    for (Need& need : cause.needs) need.also.clear();
  }
  return cause;
}

bool is_located_error(const Cause& cause) {
  return kind_of(cause) == Kind::exception && cause.symptom.contains(".py:");
}

std::vector<Need> operators_of_error(const Cause& cause) {
  if (!is_located_error(cause) || cause.symptom.ends_with(')')) return {};
  std::vector<Need> operators = cause.needs;
  std::erase_if(operators, [](const Need& need) { return need.kind != NeedKind::op && need.kind != NeedKind::family; });
  return operators;
}

bool could_show_as(const Cause& cause, const Divergence& divergence) {
  const Kind kind = kind_of(cause);
  if (severity_of(divergence.kind) < severity_of(kind)) return false;
  // In general Python, a cause without a symptom is a wrong value, and no wrong error.
  const bool is_exact =
      !cause.symptom.empty() || (!cause.stale && std::ranges::contains(cause.needs, NeedKind::python, &Need::kind));
  if (is_exact && cause.symptom != symptom_of(divergence)) return false;
  // Stale code can compute anything, but a knob that is left wrong is another matter.
  if (is_stale_code(cause)) return (kind == Kind::state_leak) == (divergence.kind == Kind::state_leak);
  // A wrong value reaches arguments as it does results. A wrong gradient beside right values has a cause of its own.
  const auto is_forward = [](Kind each) { return each == Kind::value || each == Kind::mutation; };
  return kind == divergence.kind || (is_forward(kind) && is_forward(divergence.kind));
}

std::string signature_of(const Cause& cause, bool is_known_issue) {
  const std::string head = fmt::format("{}{}{} in {}", cause.stale ? "stale " : "",
                                       cause.symptom == kLostAliasing ? "lost " : "", cause.kind, cause.layer);
  const bool is_error = kind_of(cause) == Kind::exception && !cause.symptom.empty();
  std::vector<std::string> changes;
  std::vector<std::string> others;
  std::vector<Need> needs = is_error ? cause.needs : identity_of(cause).needs;
  // A new finding stands for every operator that raises there, and must not have the name of a known issue.
  if (is_located_error(cause)) needs = is_known_issue ? operators_of_error(cause) : std::vector<Need>{};
  std::ranges::stable_partition(needs, is_of_operator);
  for (const Need& need : needs) {
    if (!is_of_compiler(need) || need.kind == NeedKind::pass)
      (need.kind == NeedKind::change ? changes : others).push_back(phrase_of(need));
  }
  return head + listed("after", changes) + listed("with", others) +
         (is_error || is_caught_error(cause) ? ": " + cause.symptom : "");
}

std::string label_of(const UserModel& model) { return fmt::format("{}:{}", model.file, model.name); }

void sign(Finding& finding, const Case& reduced) {
  Cause cause = cause_of(finding, reduced);
  for (const std::string& name : operators_in(reduced) | std::views::take(finding.needs ? 0 : kMostOperators))
    cause.needs.push_back({.kind = NeedKind::op, .name = name});
  finding.signature = signature_of(cause, finding.known.has_value());
  finding.knobs = knobs_in(reduced) | std::ranges::to<std::vector>();
  finding.ops.clear();
  for (const std::string& name : operators_in(reduced)) {
    const auto names_it = [&](const Need& need) {
      return need.kind == NeedKind::op && operator_of_row(need.name) == name;
    };
    if (finding.stale || std::ranges::any_of(cause.needs, names_it)) finding.ops.push_back(name);
  }
  if (const auto& model = reduced.program.model) finding.model = label_of(*model);
}

void find_cause(ExperimentRunner& runner, const FailingCase& failing, const RunResult& result, Finding& finding) {
  finding.divergence = failing.divergence;
  finding.path = failing.subject.options.path;
  finding.kind = failing.divergence.kind;
  finding.severity = severity_of(finding.kind);
  blame_layer(runner, failing, result, finding);
  // One run of a flaky case proves nothing.
  if (!finding.flaky && (finding.minimal || statements_of(failing.subject.program).size() <= kMostOperators))
    finding.needs = find_needs(runner, failing, finding);
  sign(finding, failing.subject);
}

std::optional<Cause> derive_cause(ExperimentRunner& runner, const Case& example) {
  const RunResult first = runner.run(Experiment{.subject = example});
  const Divergence* divergence = main_divergence(first.judgement);
  if (divergence == nullptr) return std::nullopt;
  FailingCase failing{.subject = truncated({example, *divergence}), .divergence = *divergence};
  failing = on_lower_backend(runner, failing).value_or(failing);
  Finding finding{.minimal = statements_of(example.program).size() > kMostOperators};
  find_cause(runner, failing, runner.run(Experiment{.subject = failing.subject}), finding);
  return cause_of(finding, failing.subject);
}

bool have_one_cause(const Finding& left, const Finding& right) {
  if (left.model != right.model ||
      (!left.model_id.empty() && !right.model_id.empty() && left.model_id != right.model_id) ||
      left.severity != right.severity || left.known.has_value() != right.known.has_value())
    return false;
  if (left.known && right.known) return left.known->title == right.known->title;
  // A finding's folder is named after its signature, so there cannot be two with the same one.
  if (left.signature == right.signature) return true;
  // An error that names no function is told from a known issue by its needs, but each gives only one new finding.
  return left.kind == Kind::exception && right.kind == Kind::exception && left.layer == right.layer &&
         left.divergence.symptom == right.divergence.symptom;
}

}  // namespace stalemate
