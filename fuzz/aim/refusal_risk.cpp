#include "fuzz/aim/refusal_risk.hpp"

#include <algorithm>

#include <magic_enum/magic_enum.hpp>

#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"

namespace stalemate {
namespace {

constexpr double kShareLost = 0.05;
// What may be lost ahead of that share, since at first nothing is proved.
constexpr double kLostAtFirst = 2;
constexpr double kLeastRisk = 0.02;
constexpr double kGreatestRisk = 0.5;

// What a graph holds also depends on each operator's row, spelling and kinds of operands, and on the inputs' ranks.
Properties risks_of(const Case& subject, const Prediction& prediction) {
  Properties risks = properties_of(subject, prediction);
  // The elements of an input are no part of a graph.
  std::erase_if(risks, [](const Need& need) { return need.kind == NeedKind::data; });
  const auto add = [&](std::string name) { risks.insert({.kind = NeedKind::argument, .name = std::move(name)}); };
  for (const Statement* statement : statements_of(subject.program)) {
    std::string form = statement->op + std::string(magic_enum::enum_name(statement->spelling));
    for (const Operand& operand : statement->operands) form += static_cast<char>('a' + operand.index());
    add(form);
  }
  for (const Call* call : steps_of<Call>(subject)) {
    for (const Argument& argument : call->arguments) {
      const auto* tensor = std::get_if<TensorSpec>(&argument);
      add(tensor == nullptr ? "argument " + std::to_string(argument.index()) : std::string(name_of(tensor->dtype)));
      if (tensor != nullptr) add("rank " + std::to_string(tensor->shape.size()));
    }
  }
  for (const Slot& slot : subject.program.slots) add("slot " + std::to_string(slot.initial.index()));
  return risks;
}

bool is_lost(const StepVerdict& step) {
  if (const auto* divergence = std::get_if<Divergence>(&step.verdict)) return divergence->kind == Kind::exception;
  const auto* abstention = std::get_if<Abstain>(&step.verdict);
  return abstention != nullptr && (abstention->reason == Reason::refused || abstention->reason == Reason::not_compiled);
}

}  // namespace

double RefusalRisk::of(const Case& subject, const Prediction& prediction) const {
  return attribution_.chance(risks_of(subject, prediction));
}

double RefusalRisk::affordable() const {
  return attribution_.leak() + std::clamp(kLostAtFirst + (kShareLost * begun_) - lost_, kLeastRisk, kGreatestRisk);
}

void RefusalRisk::begin(double risk) {
  ++begun_;
  lost_ += risk;
}

void RefusalRisk::finish(const Case& subject, const Prediction& prediction, double risk, const Judgement& judgement) {
  const bool lost = std::ranges::any_of(judgement, is_lost);
  lost_ += (lost ? 1 : 0) - risk;
  attribution_.learn(risks_of(subject, prediction), lost);
}

}  // namespace stalemate
