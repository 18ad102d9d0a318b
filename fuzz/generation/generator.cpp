#include "fuzz/generator.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <rapidcheck/shrinkable/Create.h>

#include "corpus/walk.hpp"
#include "fuzz/generation/arbitrary.hpp"
#include "fuzz/generation/history_writer.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/options.hpp"
#include "fuzz/generation/plan.hpp"
#include "fuzz/generation/statement_writer.hpp"
#include "fuzz/generation/themed_mix.hpp"

namespace stalemate {
namespace {

Program blank_program(Dice& dice, const Mix& mix) {
  return {.main = {.name = Name(kMainFunction),
                   .kind = mix.module && dice.chance(0.7) ? FunctionKind::module : FunctionKind::plain}};
}

// The draft as a case whose history is `knobs` and one call.
Case finish(const Draft& draft, std::vector<Name> results, const std::vector<SetKnob>& knobs) {
  Case subject{.program = draft.program()};
  subject.program.main.results = std::move(results);
  subject.history.assign(knobs.begin(), knobs.end());
  subject.history.emplace_back(draft.call());
  drop_unused(subject);
  return subject;
}

// Tries operators until the model sees one depend on the knob, or just one where it cannot tell.
void make_dependent(const Knob& knob, StatementWriter& writer, Draft& draft) {
  constexpr int kTries = 24;
  for (int tries = 0; tries < kTries; ++tries) {
    draft.take_back(0);
    writer.write_affected_by(knob);
    Program program = draft.program();
    for (const Variable& variable : draft.state().variables()) program.main.results.push_back(variable.name);
    if (depends_on(knob, Interpreter(program), draft.call()).value_or(true)) return;
  }
}

void share_first_two(Call& call) {
  if (call.arguments.size() >= 2) call.arguments[1] = Same{0};
}

Case draw_program(Dice& dice, const Mix& mix, int length) {
  std::vector<SetKnob> knobs;
  for (const Knob& knob : all_knobs()) {
    if (knob.splits_loops && mix.long_size > 0 && dice.chance(0.8)) knobs.push_back(draw_setting(dice, knob));
  }

  Draft draft(blank_program(dice, mix), {}, knobs);
  if (mix.theme == Theme::sizes) draft.rehearse([&](Call& call) { resize(call, mix.stretched, mix.stretched + 1); });
  if (mix.theme == Theme::aliasing) draft.rehearse(share_first_two);
  StatementWriter writer(draft, mix, dice);
  const bool raises = dice.chance(mix.raising);
  if (mix.knob != nullptr) make_dependent(*mix.knob, writer, draft);
  writer.write_theme(raises ? 1 : length);
  std::vector<Name> results = writer.choose_results();
  if (raises) writer.write_raising();
  // A compiler may drop an operator whose result is unused, and its error with it.
  if (draft.has_raised()) results.push_back(std::get<Apply>(*statements_of(draft.program().main.body).back()).result);
  return finish(draft, std::move(results), knobs);
}

Case draw_case(Dice& dice, const GeneratorOptions& options) {
  const int length = options.operators;
  if (options.plain) {
    Case subject = draw_program(dice, draw_plain_mix(dice), length);
    subject.options.backend = options.backend;
    return subject;
  }

  Mix mix = draw_mix(dice);
  mix.usage = options.usage;
  mix.theme = options.theme;
  mix.knob = options.knob;
  suit_to_theme(mix, dice);
  if (std::cmp_greater(length, kLongProgram)) keep_to_one_graph(mix);
  Case subject = draw_program(dice, mix, length);
  subject.options = draw_options(dice, options.backend, subject.program);
  const Call call = std::get<Call>(subject.history.back());
  subject.history.pop_back();
  HistoryWriter history(subject, mix, dice);
  history.open(call);
  history.extend();
  return subject;
}

}  // namespace

rc::Gen<Case> arbitrary_case(const GeneratorOptions& options) {
  return [options](const rc::Random& random, int /*size*/) {
    Dice dice(random);
    const GeneratorOptions plan = draw_plan(dice, options);
    // Each step has been checked as it was added. This catches the rare case that is at fault as a whole.
    Case subject = draw_case(dice, plan);
    while (!is_valid(subject)) subject = draw_case(dice, plan);
    return rc::shrinkable::just(std::move(subject));
  };
}

Case generate_case(std::uint64_t seed, const GeneratorOptions& options) {
  return arbitrary_case(options)(rc::Random(seed)).value();
}

Case generate_case_for_row(std::uint64_t seed, const std::string& row_name) {
  constexpr int kTries = 200;
  const Operator* row = find_operator(row_name);
  Dice dice{rc::Random(seed)};
  for (int tries = 0; row != nullptr && tries < kTries; ++tries) {
    Mix mix = draw_mix(dice);
    mix.dtypes = {dice.pick(kDTypes), draw_dtype(dice, kAnyDType)};
    mix.long_size = 0;
    std::vector<SetKnob> knobs;
    if (dice.chance(0.3))
      knobs.push_back(draw_setting(
          dice, *find_knob(dice.one_of({"default_dtype", "autocast", "autocast", "grad_mode", "deterministic"}))));

    Draft draft(blank_program(dice, mix), {}, knobs);
    StatementWriter writer(draft, mix, dice);
    if (!writer.write_row(*row)) continue;
    const auto& apply = std::get<Apply>(draft.program().main.body.back());
    Case subject =
        finish(draft, {row->statement ? *reads_of(draft.program().main.body.back()).front() : apply.result}, knobs);
    HistoryWriter(subject, mix, dice).write_backward();
    if (is_valid(subject)) return subject;
  }
  throw std::invalid_argument(fmt::format("no valid case can be made for the row {}", row_name));
}

}  // namespace stalemate
