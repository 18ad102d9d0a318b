#include "fuzz/blame/call_needs.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/calls/transforms.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

// Each result becomes a copy of the first tensor that the call reads, so that a wrong one still gets through.
void neutralise_call(Case& subject, std::size_t place) {
  const Statement* call = direct_calls_of(subject).at(place);
  const std::vector<const Name*> reads = reads_of(*call);
  const std::size_t first = call->op == kModuleCall ? 1 : 0;
  Statement copy{.op = "torch.ones", .operands = {std::int64_t{2}}};
  if (reads.size() > first) copy = {.op = "torch.clone", .operands = {Ref{*reads[first]}}};
  for (Function* function : functions_of(subject.program)) {
    if (!std::ranges::contains(statements_of(function->body), call)) continue;
    // No valid case has a call whose result is unused.
    std::set<Name> used(function->results.begin(), function->results.end());
    for (Statement* statement : statements_of(function->body)) {
      for (const Name* name : reads_of(*statement)) used.insert(*name);
    }
    Block copies;
    for (const Name& result : call->results) {
      if (used.contains(result)) copies.emplace_back(copy).results = {result};
    }
    return splice(function->body, call, copies);
  }
}

bool writes_in_place(const Statement& call) { return is_write(call) && call.results.empty() && call.op.ends_with('_'); }

// A bug of any write, as through a view, survives when another write takes the place of this one.
void neutralise_write(Case& subject, std::size_t place) {
  Statement& call = *direct_calls_of(subject).at(place);
  const bool is_negation = operator_of_function(call.op) == "neg";
  call = {.op = is_negation ? "Tensor.abs_" : "Tensor.neg_", .operands = {Ref{*reads_of(call).front()}}};
}

// What was written to is read instead, and that is returned.
void stop_writing(Case& subject, std::size_t place) {
  Statement& call = *direct_calls_of(subject).at(place);
  const Name result = fmt::format("w{}", place);
  call = {.results = {result}, .op = "torch.clone", .operands = {Ref{*reads_of(call).front()}}};
  subject.program.main.results.push_back(result);
}

void add_operand_needs(const Statement& call, std::size_t place, PossibleNeeds& needs) {
  for (std::size_t index = call.operands.size(); index-- > 0;) {
    const auto* word = std::get_if<Word>(&call.operands[index]);
    const std::string_view keyword = keyword_at(call, index);
    if (keyword.empty() && (word == nullptr || index + call.keywords.size() + 1 < call.operands.size())) continue;
    const std::string name = word != nullptr ? fmt::format("'{}'", word->text) : fmt::format("{}=", keyword);
    needs[{.kind = NeedKind::argument, .name = name}].emplace_back(
        [=](Case& subject) { erase_operand(*direct_calls_of(subject).at(place), index); });
  }
}

// Integers and booleans beside floats are mostly indices and masks, so only the floating and complex ones count.
void add_mixed_dtypes(Case& subject, PossibleNeeds& needs) {
  constexpr DTypeSet kInexact = kFloats | kComplex | kFloat8;
  std::set<DType> present;
  for (const TensorSpec* tensor : tensors_of(subject)) {
    if (kInexact.contains(tensor->dtype)) present.insert(tensor->dtype);
  }
  if (present.size() < 2) return;
  needs[{.kind = NeedKind::dtype, .name = "mixed dtypes"}].emplace_back([=](Case& edited) {
    const auto other = std::ranges::find_if(present, [](DType each) { return each != DType::float32; });
    for (TensorSpec* tensor : tensors_of(edited)) {
      if (kInexact.contains(tensor->dtype)) tensor->dtype = *other;
    }
  });
}

}  // namespace

void add_call_needs(Case subject, PossibleNeeds& needs) {
  if (!has_direct_calls(subject.program)) return;
  const std::vector<Statement*> calls = direct_calls_of(subject);
  for (std::size_t place = calls.size(); place-- > 0;) {
    // Where nothing else is computed, the write itself is what is tested.
    const bool is_any_write = calls.size() > 1 && subject.program.helpers.empty() && writes_in_place(*calls[place]);
    const auto neutralise = is_any_write ? neutralise_write : neutralise_call;
    needs[{.kind = NeedKind::op, .name = operator_called(subject.program, *calls[place])}].emplace_back(
        [=](Case& edited) { neutralise(edited, place); });
    if (is_any_write) {
      needs[{.kind = NeedKind::construct, .name = "an in-place write"}].emplace_back(
          [=](Case& edited) { stop_writing(edited, place); });
    }
    add_operand_needs(*calls[place], place, needs);
  }
  const std::vector<Statement*> statements = statements_of(subject.program);
  for (std::size_t index = 0; index < statements.size(); ++index) {
    const Statement* statement = statements[index];
    if (form_of(*statement) != Form::transform) continue;
    needs[{.kind = NeedKind::construct, .name = statement->op.substr(kTransformPrefix.size())}].emplace_back(
        [index](Case& edited) {
          Statement& own = *statements_of(edited.program).at(index);
          own.op = invoke_statement("", "", {}).op;
        });
  }
  add_mixed_dtypes(subject, needs);
}

std::vector<Need> needs_of_calls(const Program& program) {
  std::vector<Need> needs;
  for (const Statement* statement : statements_of(program)) {
    if (form_of(*statement) == Form::direct)
      needs.push_back({.kind = NeedKind::op, .name = operator_called(program, *statement)});
  }
  return needs;
}

}  // namespace stalemate
