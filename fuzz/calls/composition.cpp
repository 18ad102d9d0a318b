#include "fuzz/calls/composition.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"

namespace stalemate {

void append_program(Program& whole, Program part) {
  // Each name keeps its letter, and its number moves past the greatest that the whole has with that letter.
  std::map<char, std::size_t> offsets;
  const auto note = [&](const Name& name) {
    offsets[name.front()] = std::max(offsets[name.front()], std::stoul(name.substr(1)) + 1);
  };
  std::ranges::for_each(whole.main.parameters, note);
  std::ranges::for_each(whole.slots, note, &Slot::name);
  std::ranges::for_each(whole.helpers, note, &Function::name);
  for (const Statement& statement : whole.main.body) std::ranges::for_each(statement.results, note);
  const auto rename = [&](Name& name) {
    name = fmt::format("{}{}", name.front(), offsets[name.front()] + std::stoul(name.substr(1)));
  };

  std::ranges::for_each(part.slots, rename, &Slot::name);
  std::ranges::for_each(part.helpers, rename, &Function::name);
  for (Function* function : functions_of(part)) {
    std::ranges::for_each(function->parameters, rename);
    std::ranges::for_each(function->results, rename);
  }
  for (Statement* statement : statements_of(part)) {
    for (Name* name : reads_of(*statement)) rename(*name);
    std::ranges::for_each(statement->results, rename);
  }
  whole.slots.append_range(part.slots);
  whole.helpers.append_range(part.helpers);
  whole.main.parameters.append_range(part.main.parameters);
  whole.main.body.append_range(part.main.body);
  whole.main.results.append_range(part.main.results);
}

CallSample side_by_side(std::span<const CallSample> samples) {
  CallSample whole{.program = {.main = {.name = Name(kMainFunction)}}};
  Screening screening{.forecast = Forecast::valid};
  for (const CallSample& sample : samples) {
    for (const std::size_t result : sample.screening.value_or(Screening{}).differentiable)
      screening.differentiable.push_back(whole.program.main.results.size() + result);
    append_program(whole.program, case_of_sample(sample).program);
    whole.arguments.append_range(sample.arguments);
  }
  whole.screening = std::move(screening);
  return whole;
}

bool suits_transform(const CallSample& sample) {
  const auto is_tensor = [](const Argument& each) { return std::holds_alternative<TensorSpec>(each); };
  if (sample.arguments.empty() || sample.arguments.size() > 2 || !std::ranges::all_of(sample.arguments, is_tensor))
    return false;
  const auto& first = std::get<TensorSpec>(sample.arguments.front());
  return kFloats.contains(first.dtype) && numel(first.shape) > 0 && sample.program.slots.empty();
}

CallSample transformed(CallSample sample, const Transform& transform) {
  sample.program = case_of_sample(sample).program;
  Function helper = std::move(sample.program.main);
  helper.name = fmt::format("h{}", sample.program.helpers.size());
  helper.results.resize(1);
  helper.parameters = {"x0", "x1"};
  if (sample.arguments.size() < 2) sample.arguments.emplace_back(TensorSpec{.values = {std::int64_t{1}}});
  sample.program.main = {
      .name = Name(kMainFunction),
      .parameters = helper.parameters,
      .body = {{.results = {"v0"}, .op = transform.name, .operands = {Ref{helper.name}, Ref{"x0"}, Ref{"x1"}}}},
      .results = {"v0"}};
  sample.program.helpers.push_back(std::move(helper));
  sample.screening.reset();
  return sample;
}

}  // namespace stalemate
