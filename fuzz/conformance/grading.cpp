#include "fuzz/conformance/grading.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/conformance/batches.hpp"
#include "oracles/failures.hpp"
#include "oracles/judge.hpp"
#include "oracles/promise.hpp"
#include "oracles/reference/model.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate::conformance {
namespace {

// To find one culprit, quarters compile a third less than halves do, in about as many graphs.
constexpr std::size_t kPartsOfUnclearBatch = 4;

// What a batch showed of one cell, as if it had run alone.
struct View {
  Assembly own;
  Observation eager;
  Observation compiled;
  Judgement judgement;
};

View view_of(const Cell& cell, const Assembly& shared, CaseResult& case_result) {
  View view{.own = assemble({&cell}).value()};
  view.own.subject.options = shared.subject.options;
  const auto part_of = [&](Observation& whole) { return project(whole, shared, cell, view.own); };
  view.eager = part_of(case_result.eager);
  view.compiled = part_of(case_result.compiled);
  view.judgement = judge(view.own.subject, view.eager, view.compiled);

  if (!needs_evidence(view.judgement)) return view;
  view.judgement = judge(view.own.subject, view.eager, view.compiled, transformed(case_result.evidence, part_of));
  return view;
}

const RaisedError* first_error(const Observation& run) {
  const auto step = std::ranges::find_if(run.steps, [](const auto& each) { return each.error.has_value(); });
  return step != run.steps.end() ? &*step->error : std::get_if<RaisedError>(&run.ending);
}

std::vector<Reason> reasons_in(const Judgement& judgement) {
  std::vector<Reason> reasons;
  for (const StepVerdict& step : judgement) {
    if (!was_compared(step)) reasons.push_back(std::get<Abstain>(step.verdict).reason);
    // Such a value differs, and nothing excuses it, so the step's other values cannot make the cell pass.
    for (const ValueVerdict& value : step.values) {
      const auto* abstention = std::get_if<Abstain>(&value.verdict);
      if (abstention != nullptr && abstention->reason == Reason::no_evidence) reasons.push_back(abstention->reason);
    }
  }
  // A GPU runs some operators without a Triton kernel too, and a cell's grade must not depend on its neighbours.
  std::erase(reasons, Reason::no_triton_kernel);
  return reasons;
}

bool is_declined(Reason reason) {
  return reason == Reason::refused || reason == Reason::not_compiled || reason == Reason::not_captured;
}

// Whether another cell of the batch could be the cause.
bool can_be_shared(Reason reason) {
  using enum Reason;
  return std::ranges::contains(std::array{not_compiled, not_interpreted, eager_failed, both_raised, refused,
                                          not_captured, no_evidence, state_differs, out_of_memory, not_run},
                               reason);
}

std::string account_of_divergence(const Divergence& divergence) {
  std::string place = check_of(divergence);
  if (const auto& elements = divergence.elements) {
    place += fmt::format(" ({} of {} elements)", elements->differing, elements->total);
  }
  return fmt::format("step {}, {}: eager {}, compiled {}", divergence.step, place, divergence.eager,
                     divergence.compiled);
}

GradedCell grade_of(const Cell& cell, const View& view) {
  GradedCell graded = cell.heading;
  graded.status = Grade::pass;
  graded.surprise = find_surprise(predict(view.own.subject).value(), view.eager).value_or("");
  const auto abstain = [&](Reason reason, const RaisedError* error) {
    graded.status = is_declined(reason) ? Grade::unsupported : Grade::abstained;
    graded.reason = magic_enum::enum_name(reason);
    graded.detail = error != nullptr ? describe(*error) : "";
    return graded;
  };

  const Divergence* divergence = main_divergence(view.judgement);
  if (divergence == nullptr || severity_of(divergence->kind) == Severity::minor) {
    if (const RaisedError* error = first_error(view.eager)) return abstain(Reason::eager_failed, error);
    const std::vector<Reason> reasons = reasons_in(view.judgement);
    const auto declined = std::ranges::find_if(reasons, is_declined);
    if (declined != reasons.end()) return abstain(*declined, first_error(view.compiled));
    if (!reasons.empty()) return abstain(reasons.front(), first_error(view.compiled));
  } else {
    graded.status = Grade::fail;
  }
  if (divergence != nullptr) {
    graded.kind = divergence->kind;
    graded.detail = account_of_divergence(*divergence);
  }
  return graded;
}

// Whether a divergence is in one cell's own values. An error, a crash or a knob concerns the whole graph.
bool is_local(Kind kind) { return severity_of(kind) == Severity::silent && kind != Kind::state_leak; }

enum class Standing : std::uint8_t {
  settled,
  suspect,  // Something of its own is wrong.
  unclear,  // Something went wrong that the whole batch shares: an error, a crash, a knob, the evidence.
};

Standing standing_of(const View& view, bool is_only_example) {
  const Divergence* divergence = main_divergence(view.judgement);
  if (divergence != nullptr && severity_of(divergence->kind) != Severity::minor) {
    // Up to the first change of a knob, this run was the cell's own case.
    if (is_only_example && divergence->step < view.own.first_change && divergence->property != Property::finishes) {
      return Standing::settled;
    }
    return is_local(divergence->kind) ? Standing::suspect : Standing::unclear;
  }
  const std::vector<Reason> reasons = reasons_in(view.judgement);
  // A knob that fails a guard does so for every operator, and the backward pass of that call has nothing to compare.
  if (!reasons.empty() && reasons.front() == Reason::guard_failed) return Standing::settled;
  const bool unclear = first_error(view.eager) != nullptr || std::ranges::any_of(reasons, can_be_shared);
  return unclear ? Standing::unclear : Standing::settled;
}

}  // namespace

std::optional<GradedCell> grade_unpromised(const Cell& cell, Path path) {
  if (path == Path::compile) return std::nullopt;
  Assembly own = assemble({&cell}).value();
  own.subject.options = on_path(own.subject.options, path);
  const std::vector<bool> promised = promised_steps(own.subject);
  if (std::ranges::all_of(own.steps, [&](const auto& step) { return promised[step.second]; })) return std::nullopt;
  return abstention_of(cell, Reason::outside_promise);
}

GradedCell abstention_of(const Cell& cell, Reason reason) {
  GradedCell graded = cell.heading;
  graded.status = Grade::abstained;
  graded.reason = magic_enum::enum_name(reason);
  return graded;
}

Grading grade_batch(const Batch& cells, const Assembly& shared, CaseResult case_result) {
  const bool is_only_example = count_examples(cells) == 1;
  Grading grading;
  Batch suspects;
  Batch unclear;
  for (const Cell* cell : cells) {
    const View view = view_of(*cell, shared, case_result);
    const Standing standing = cells.size() == 1 ? Standing::settled : standing_of(view, is_only_example);
    GradedCell graded = grade_of(*cell, view);
    if (standing != Standing::settled && graded.status == Grade::fail) grading.wrong.push_back(graded);
    if (standing == Standing::settled) {
      grading.graded.push_back(std::move(graded));
    } else if (is_only_example) {
      grading.again.push_back({cell});
    } else {
      (standing == Standing::suspect ? suspects : unclear).push_back(cell);
    }
  }
  std::ranges::move(split_batch(suspects, suspects.size()), std::back_inserter(grading.again));
  std::ranges::move(split_batch(unclear, kPartsOfUnclearBatch), std::back_inserter(grading.again));
  return grading;
}

std::vector<GradedCell*> fail_together(const Batch& cells, Grading& grading) {
  std::map<std::string, const Example*> examples;
  for (const Cell* cell : cells) examples[cell->heading.name] = cell->example.get();
  std::set<const Example*> failing;
  bool spoils_graph = false;
  for (const GradedCell& cell : grading.graded) {
    if (cell.status != Grade::fail) continue;
    failing.insert(examples.at(cell.name));
    spoils_graph |= !is_local(*cell.kind);
    // All draw from one generator, so one that draws wrongly by itself moves the numbers of the rest.
    if (generators_of({.program = examples.at(cell.name)->program}).torch) return {};
  }
  std::vector<GradedCell*> changed;
  for (const GradedCell& wrong : grading.wrong) {
    if (failing.contains(examples.at(wrong.name)) || (spoils_graph && !is_local(*wrong.kind))) continue;
    changed.push_back(&(*std::ranges::find(grading.graded, wrong.name, &GradedCell::name) = wrong));
    changed.back()->together = std::ssize(cells);
  }
  return changed;
}

}  // namespace stalemate::conformance
