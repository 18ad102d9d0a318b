#include "fuzz/generation/generator.hpp"

#include <set>

#include <gtest/gtest.h>
#include <magic_enum/magic_enum.hpp>
#include <rapidcheck/gtest.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/generation/plan.hpp"
#include "fuzz/generation/shrinking.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/generation/usage.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

std::string why_invalid(const Case& subject) {
  if (const auto flaw = find_flaw(subject)) return *flaw;
  return predict(subject).error_or("");
}

rc::Gen<Case> any_case() {
  return rc::gen::mapcat(rc::gen::element<std::string>("eager", "inductor"),
                         [](const std::string& backend) { return arbitrary_case({.backend = backend}); });
}

RC_GTEST_PROP(Generator, MakesValidCasesThatCallTheirProgram, ()) {
  const Case subject = *any_case();
  RC_ASSERT(why_invalid(subject) == "");
  RC_ASSERT(!predict(subject)->empty());
}

RC_GTEST_PROP(Generator, FollowsItsSeed, (const std::uint64_t seed)) {
  RC_ASSERT(fingerprint(generate_case(seed)) == fingerprint(generate_case(seed)));
  RC_ASSERT(fingerprint(generate_case(seed)) != fingerprint(generate_case(seed + 1)));
}

RC_GTEST_PROP(Generator, MakesPlainProgramsOfTensorOperatorsAlone, ()) {
  const Case subject = *arbitrary_case({.operators = 10, .plain = true});
  RC_ASSERT(subject.history.size() == 1U);
  RC_ASSERT(subject.program.main.body.size() == 10U);
  for (const Statement& statement : subject.program.main.body) {
    RC_ASSERT(is_tensor_operator(*operator_of(statement)));
  }
}

RC_GTEST_PROP(Mutator, LeavesAValidCaseThatDiffersThroughGenerations, ()) {
  Case parent = *any_case();
  for (int generation = 0; generation < 4; ++generation) {
    Case mutant = mutate_case(parent, *rc::gen::arbitrary<std::uint64_t>());
    RC_ASSERT(why_invalid(mutant) == "");
    RC_ASSERT(fingerprint(mutant) != fingerprint(parent));
    RC_ASSERT(mutant.options.backend == parent.options.backend);
    parent = std::move(mutant);
  }
}

TEST(Plan, GivesEveryThemeAndTheWeightiestKnobsTheirTurn) {
  Rng rng{rc::Random(1)};
  Usage usage;
  while (usage.turns() < 60) {
    const GeneratorOptions plan = draw_plan(rng, {.usage = &usage});
    usage.add_turn(plan.theme, plan.knob);
  }
  for (const char* knob : {"default_dtype", "grad_mode", "autocast"})
    EXPECT_GE(usage.turns_of(*find_knob(knob)), 1) << knob;
  for (const Theme theme : magic_enum::enum_values<Theme>()) {
    EXPECT_EQ(usage.turns_of(theme) > 0, row_of(theme).shares.back() >= 1 && !needs_catalogue(theme))
        << magic_enum::enum_name(theme);
  }
}

TEST(Generator, ReachesMoreOperatorsWhenItKnowsWhichAreUntried) {
  const auto reached = [](bool guided) {
    Usage usage;
    std::set<std::string> rows;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      const Case subject = generate_case(seed, {.operators = 40, .usage = guided ? &usage : nullptr});
      usage.add_operators(Theme::none, predict(subject).value());
      rows.merge(operators_in(subject));
    }
    return static_cast<double>(rows.size());
  };
  EXPECT_GT(reached(true), 1.2 * reached(false));
}

// A part of the language that the generator never reaches would be tested by nothing.
TEST(Generator, ReachesTheWholeLanguage) {
  std::set<std::string> knobs;
  std::set<std::string> rows;
  std::set<std::size_t> statements;
  std::set<std::size_t> steps;
  std::set<std::size_t> arguments;
  std::set<Place> places;
  std::set<FunctionKind> functions;
  std::set<Spelling> spellings;
  std::set<Layout> layouts;
  for (std::uint64_t seed = 0; seed < 7000; ++seed) {
    // Python's state and its objects are themes of the backend `eager` alone.
    const Case subject = generate_case(seed, {.backend = seed < 4000 ? "inductor" : "eager"});
    knobs.merge(knobs_in(subject));
    for (const Slot& slot : subject.program.slots) {
      places.insert(slot.place);
      arguments.insert(slot.initial.index());
    }
    for (const Function* function : functions_of(subject.program)) functions.insert(function->kind);
    for (const Statement* statement : statements_of(subject.program)) {
      statements.insert(std::to_underlying(form_of(*statement)));
      rows.insert(statement->op);
      spellings.insert(statement->spelling);
    }
    for (const Step& step : subject.history) {
      steps.insert(step.index());
      const auto* call = std::get_if<Call>(&step);
      for (const Argument& argument : call != nullptr ? call->arguments : std::vector<Argument>{}) {
        arguments.insert(argument.index());
        if (const auto* tensor = std::get_if<TensorSpec>(&argument)) layouts.insert(tensor->layout);
      }
    }
  }
  for (const Operator& row : all_operators()) EXPECT_TRUE(rows.contains(std::string(row.name))) << row.name;
  EXPECT_EQ(knobs.size(), all_knobs().size());
  EXPECT_EQ(statements.size(), magic_enum::enum_count<Form>() - 2);  // Direct calls and transforms need a catalogue.
  EXPECT_EQ(steps.size(), std::variant_size_v<Step>);
  EXPECT_EQ(arguments.size(), std::variant_size_v<Argument> - 1);  // None is for written cases.
  EXPECT_EQ(places.size(), magic_enum::enum_count<Place>());
  EXPECT_EQ(functions.size(), magic_enum::enum_count<FunctionKind>());
  EXPECT_EQ(spellings.size(), magic_enum::enum_count<Spelling>());
  EXPECT_EQ(layouts.size(), magic_enum::enum_count<Layout>());
}

}  // namespace
}  // namespace stalemate
