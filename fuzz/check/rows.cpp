#include "fuzz/check/rows.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/tables/delivery.hpp"
#include "oracles/failures.hpp"
#include "oracles/paths.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate {
namespace {

std::string outline_of(const Leaf* leaf) {
  if (const auto* tensor = std::get_if<TensorData>(leaf)) return fmt::format("{}{}", tensor->dtype, tensor->shape);
  return leaf == nullptr ? "" : std::get<PythonData>(*leaf).type;
}

// The first result that is a tensor, if there is one.
std::string main_result(const StepObservation& step) {
  const auto found = std::ranges::find_if(step.values, [](const auto& entry) {
    return role_of(entry.first) == Role::result && std::holds_alternative<TensorData>(entry.second);
  });
  return found == step.values.end() ? "result" : found->first;
}

void show_step(const CaseResult& case_result, std::size_t step, CheckRow& row) {
  const StepObservation* eager = find_step(case_result.eager, step);
  const StepObservation* compiled = find_step(case_result.compiled, step);
  if (eager == nullptr) return;
  row.result = main_result(*eager);
  row.eager = outline_of(leaf_at(*eager, row.result));
  if (compiled != nullptr)
    row.compiled = compiled->error ? describe(*compiled->error) : outline_of(leaf_at(*compiled, row.result));
}

}  // namespace

CheckRow heading_of(const History& history) {
  const Case& subject = history.subject;
  const std::optional<DType> dtype = subject.program.model.and_then([](const UserModel& model) { return model.dtype; });
  return {.path = std::string(name_of(subject.options.path)),
          .dtype = std::string(dtype ? name_of(*dtype) : ""),
          .history = history.title};
}

CheckRow row_for_history(const CaseResult& case_result, CheckRow row) {
  const Judgement& judgement = case_result.judgement;
  show_step(case_result, judgement.front().step, row);
  std::int64_t settled = 0;
  bool rounds = false;
  std::set<Reason> reasons;
  for (const StepVerdict& step : judgement) {
    const Verdict& verdict = step.verdict;
    const auto* abstention = std::get_if<Abstain>(&verdict);
    if (abstention != nullptr && !is_rounding(abstention->reason)) {
      reasons.insert(abstention->reason);
    } else {
      ++settled;
      rounds |= abstention != nullptr;
    }
  }
  const bool declined = reasons.contains(Reason::not_captured);
  if (declined) reasons = {Reason::not_captured};
  std::vector<std::string_view> meanings;
  for (const Reason reason : reasons) meanings.push_back(meaning_of_abstention(magic_enum::enum_name(reason)));
  row.detail = fmt::to_string(fmt::join(meanings, "; "));
  if (settled == 0) {
    row.verdict = declined ? "skipped" : "no verdict";
    return row;
  }
  row.verdict = rounds ? "within rounding" : "agrees";
  if (!reasons.empty())
    row.detail = fmt::format("{} of {}; else {}", settled, counted(std::ssize(judgement), "step"), row.detail);
  return row;
}

CheckRow row_for_divergence(const Divergence& divergence, CheckRow row) {
  const auto shown = [](const std::string& text) {
    return text.starts_with("torch.") ? text.substr(text.find('.') + 1) : text;
  };
  row.result = divergence.property == Property::dtype ? divergence.path : check_of(divergence);
  row.eager = shown(divergence.eager);
  row.compiled = shown(divergence.compiled);
  row.verdict = name_of(divergence.kind);
  if (const auto& elements = divergence.elements) {
    row.detail = fmt::format("{} of {} elements", elements->differing, elements->total);
  }
  return row;
}

void mark_explained(CheckRow& row, const Finding& finding, Severity severity) {
  row.finding = finding.signature;
  // Several knobs share some histories.
  if (!finding.knobs.empty() && !row.history.starts_with(finding.knobs.front()))
    row.detail += fmt::format("{}with {}", row.detail.empty() ? "" : ", ", fmt::join(finding.knobs, " and "));
  row.verdict = fmt::format("{}: {}{}", severity == Severity::minor ? "minor" : "DIVERGES",
                            finding.stale ? "stale " : "", row.verdict);
}

void mark_unconfirmed(CheckRow& row) {
  row.detail =
      fmt::format("{} differed once, and not again in a clean process", std::exchange(row.verdict, "no verdict"));
}

}  // namespace stalemate
