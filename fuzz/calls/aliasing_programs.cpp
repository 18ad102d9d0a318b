#include "fuzz/calls/aliasing_programs.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/calls/sample_edits.hpp"
#include "fuzz/generation/data.hpp"

namespace stalemate {
namespace {

constexpr std::size_t kLongestAliasing = 6;
constexpr std::size_t kMostGrowing = 200;
constexpr double kFreshStart = 0.2;

std::vector<Name> variables_in(const Function& main) {
  std::vector<Name> names = main.parameters;
  for (const Statement& statement : main.body) names.append_range(statement.results);
  return names;
}

// The latest are the likeliest, so that views are taken of views and written through.
Ref draw_variable(const Function& main, Rng& rng) {
  const std::vector<Name> names = variables_in(main);
  return {rng.chance(0.5) ? names.back() : rng.pick(names)};
}

// Sizes that often fit the small shapes that these programs start from.
Ints draw_small_sizes(Rng& rng) {
  Ints sizes(rng.between(1, 3));
  for (std::int64_t& size : sizes) size = rng.one_of<std::int64_t>({2, 2, 4, 4, 1, -1, 0, 8});
  return sizes;
}

// What nothing reads is returned, so that no statement is dead.
void return_unread(Function& main) {
  std::set<Name> read;
  for (const Statement& statement : main.body) {
    for (const Name* name : reads_of(statement)) read.insert(*name);
  }
  main.results = variables_in(main) | std::views::drop(main.parameters.size()) | std::ranges::to<std::vector>();
  std::erase_if(main.results, [&](const Name& name) { return read.contains(name); });
  if (main.results.empty()) main.results = {main.parameters.front()};
}

}  // namespace

AliasingPrograms::AliasingPrograms(const Catalogue& catalogue) : catalogue_(&catalogue) {
  for (const Callable& function : catalogue.functions) {
    const std::vector<Parameter>& parameters = function.parameters;
    if (function.public_name.empty() || parameters.empty() || trusts_its_operands(function.name)) continue;
    const bool writes = writes_to_operand({.op = function.name});
    if (writes && parameters.front().kind == "tensors") list_writes_.push_back(&function);
    if (parameters.front().kind != "tensor" || (!writes && !function.view)) continue;
    const auto is_required_tensor = [](const Parameter& each) { return each.kind == "tensor" && !each.optional; };
    const bool takes_others = std::ranges::count_if(parameters, is_required_tensor) > 1;
    if (function.view) {
      (writes ? metadata_writes_ : views_).push_back(&function);
    } else if (function.pointwise || function.composite) {
      pointwise_writes_.push_back(&function);
    } else {
      (takes_others ? other_writes_ : uniform_writes_).push_back(&function);
    }
  }
}

Statement AliasingPrograms::draw_call(const Callable& function, CallSample& sample, Rng& rng) const {
  const Function& main = sample.program.main;
  Statement call{.op = function.public_name};
  for (const Parameter& parameter : function.parameters) {
    if (parameter.keyword_only || (parameter.optional && rng.chance(0.6))) break;
    Operand value = draw_choice(parameter, *catalogue_, rng).value_or(None{});
    if (parameter.kind == "ints") value = draw_small_sizes(rng);
    if (parameter.kind == "int") value = rng.one_of<std::int64_t>({0, 0, 1, 1, 2, -1, 3});
    if (parameter.kind == "number") value = rng.between(2, 7);
    if (parameter.kind == "tensors") value = Refs{draw_variable(main, rng)};
    if (parameter.kind == "tensor") value = draw_variable(main, rng);
    if (parameter.name == "index")
      value = add_argument(sample, TensorSpec{.dtype = DType::int64, .shape = {1}, .values = {std::int64_t{1}}});
    call.operands.push_back(std::move(value));
  }
  return call;
}

CallSample AliasingPrograms::draw(Rng& rng) {
  CallSample sample{.program = {.main = {.name = Name(kMainFunction)}}};
  if (growing_.empty() || rng.chance(kFreshStart)) {
    const DType dtype = rng.one_of({DType::float32, DType::float32, DType::float32, DType::int64, DType::complex64});
    TensorSpec input = draw_tensor(rng, dtype, rng.one_of<Ints>({{2}, {4}, {2, 2}, {2, 4}, {4, 2}, {1, 4}, {2, 1, 4}}));
    if (input.shape.size() > 1 && rng.chance(0.15)) input.layout = Layout::transposed;
    add_argument(sample, std::move(input));
  } else {
    sample = rng.pick(growing_);
    sample.screening.reset();
  }
  Function& main = sample.program.main;
  const auto* functions = rng.weighted<const std::vector<const Callable*>*>({{main.body.empty() ? 16 : 6, &views_},
                                                                             {4, nullptr},
                                                                             {1.5, &metadata_writes_},
                                                                             {1.5, &pointwise_writes_},
                                                                             {2.5, &uniform_writes_},
                                                                             {1.5, &list_writes_},
                                                                             {1.5, &other_writes_}});
  Statement call{.op = "Tensor.mul", .operands = {draw_variable(main, rng), std::int64_t{3}}};
  if (functions != nullptr && !functions->empty()) {
    call = draw_call(*rng.pick(*functions), sample, rng);
  } else if (rng.chance(0.4)) {
    call = {.op = "Tensor.flip", .operands = {call.operands.front(), std::int64_t{0}}};
  }
  if (!is_write(call)) call.results = {fmt::format("v{}", main.body.size())};
  main.body.push_back(std::move(call));
  return_unread(main);
  return sample;
}

bool AliasingPrograms::accept(const CallSample& sample) {
  const Block& body = sample.program.main.body;
  if (body.size() < kLongestAliasing) growing_.push_back(sample);
  if (growing_.size() > kMostGrowing) growing_.erase(growing_.begin());
  return body.size() > 1 && std::ranges::any_of(body, is_write);
}

}  // namespace stalemate
