// Each theme must really bring its program and its history together.
#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/usage.hpp"
#include "fuzz/reduce/changes.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

using Property = std::function<bool(const Case&)>;

double share_with(const GeneratorOptions& options, const Property& property) {
  constexpr int kCases = 100;
  int count = 0;
  for (int seed = 0; seed < kCases; ++seed) count += static_cast<int>(property(generate_case(seed, options)));
  return static_cast<double>(count) / kCases;
}

double share_with(Theme theme, const Property& property) {
  return share_with({.backend = "aot_eager", .operators = 4, .theme = theme}, property);
}

// Whether the history, up to any of its calls, has a change whose name contains this.
Property changes(const std::string& words) {
  return [words](Case subject) {
    for (; !steps_of<Call>(subject).empty(); subject.history.pop_back()) {
      if (std::ranges::any_of(changes_in(subject), [&](const auto& change) { return change.first.contains(words); }))
        return true;
    }
    return false;
  };
}

Property has(const std::string& name) {
  return [name](const Case& subject) {
    return std::ranges::contains(std::views::keys(possible_needs(subject)), name, &Need::name);
  };
}

Property either(Property first, Property second) {
  return [first = std::move(first), second = std::move(second)](const Case& one) { return first(one) || second(one); };
}

TEST(Theme, ChangesWhatItIsNamedFor) {
  EXPECT_GT(share_with(Theme::numbers, either(changes("another"), changes("a changed"))), 0.85);
  EXPECT_GT(share_with(Theme::sizes, changes("other shapes")), 0.85);
  EXPECT_GT(share_with(Theme::layouts, changes("other strides")), 0.8);
  EXPECT_GT(share_with(Theme::aliasing, either(changes("of arguments"), changes("also a variable"))), 0.65);
  EXPECT_GT(share_with(Theme::python_objects, changes("Python state")), 0.6);
  EXPECT_GT(share_with(Theme::twins, changes("a redefined")), 0.7);
  EXPECT_GT(share_with(Theme::module, changes("a module's")), 0.8);
}

TEST(Theme, PutsWhatItIsNamedForInTheProgram) {
  EXPECT_GT(share_with(Theme::writes, has("an in-place write")), 0.85);
  EXPECT_GT(share_with(Theme::errors, has("an operator that raises")), 0.85);
  EXPECT_GT(share_with(Theme::integers, has("integers")), 0.85);
  EXPECT_GT(share_with(Theme::draws, has("a random draw")), 0.85);
  EXPECT_GT(share_with(Theme::contexts, [](const Case& subject) { return !knobs_in(subject).empty(); }), 0.85);
}

TEST(Theme, OfSizesBreaksWhatSymbolicCodeAssumes) {
  const auto ends_below_two = [](const Case& subject) {
    const auto small_sizes = [](const Call* call) {
      return std::ranges::count_if(std::get<TensorSpec>(call->arguments.front()).shape,
                                   [](std::int64_t size) { return size < 2; });
    };
    const std::vector<const Call*> calls = steps_of<Call>(subject);
    return !calls.front()->arguments.empty() && std::holds_alternative<TensorSpec>(calls.front()->arguments.front()) &&
           small_sizes(calls.back()) > small_sizes(calls.front());
  };
  EXPECT_GT(share_with(Theme::sizes, ends_below_two), 0.2);
  EXPECT_GT(share_with(Theme::sizes, has("a branch")), 0.3);
}

TEST(Theme, OfGradientsGoesThroughTheTableWithoutRepeating) {
  constexpr int kCases = 8;
  constexpr int kOperators = 40;
  Usage usage;
  std::set<const Operator*> differentiated;
  for (int seed = 0; seed < kCases; ++seed) {
    const Case subject = generate_case(
        seed, {.backend = "aot_eager", .operators = kOperators, .usage = &usage, .theme = Theme::gradients});
    const Prediction prediction = predict(subject).value();
    usage.add_operators(Theme::gradients, prediction);
    EXPECT_GE(subject.program.main.parameters.size(), prediction.front().live.size());
    for (const OperatorUse& use : prediction.front().live) {
      if (use.requires_grad) differentiated.insert(use.row);
    }
  }
  EXPECT_GT(differentiated.size(), 0.8 * kCases * kOperators);
}

TEST(Theme, OfAKnobToursAllItsValues) {
  const auto has_both_halves = [](const Case& subject) {
    std::set<std::string> values;
    for (const SetKnob* step : steps_of<SetKnob>(subject)) values.insert(step->value);
    for (const Call* call : steps_of<Call>(subject)) {
      for (const SetKnob& context : call->contexts) values.insert(context.value);
    }
    return values.contains("float16") && values.contains("bfloat16");
  };
  EXPECT_GT(share_with({.operators = 2, .theme = Theme::knob, .knob = find_knob("autocast")}, has_both_halves), 0.8);
}

TEST(Theme, OfAKnobGivesResultsThatDependOnIt) {
  const auto changes_dtypes = [](const Case& subject) {
    std::set<std::vector<DType>> seen;
    const Prediction prediction = predict(subject).value();
    for (const CallPrediction& call : prediction) {
      std::vector<DType> dtypes;
      for (const Value& result : call.results) {
        if (const auto* tensor = std::get_if<Tensor>(&result)) dtypes.push_back(tensor->dtype);
      }
      seen.insert(dtypes);
    }
    return seen.size() > 1;
  };
  for (const char* knob : {"default_dtype", "autocast"})
    EXPECT_GT(share_with({.operators = 2, .theme = Theme::knob, .knob = find_knob(knob)}, changes_dtypes), 0.75)
        << knob;
}

TEST(Generator, NeverOverwritesWhatTheBackwardPassOfItsFirstCallNeeds) {
  const auto is_spoilt = [](const Case& subject) {
    const CallPrediction first = predict(subject)->front();
    return !first.raises && !first.can_run_backward;
  };
  EXPECT_LT(share_with({.operators = 12}, is_spoilt), 0.02);
}

}  // namespace
}  // namespace stalemate
