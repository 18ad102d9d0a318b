#include "fuzz/generation/generator.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <rapidcheck/shrinkable/Create.h>

#include "corpus/errors.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/settings.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/generation/history_writer.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/plan.hpp"
#include "fuzz/generation/shrinking.hpp"
#include "fuzz/generation/statement_writer.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

// Nearly every draw is valid, so this many failures mean that none can be.
constexpr int kMostDraws = 1000;

Program blank_program(Rng& rng, const SwarmConfig& swarm) {
  return {.main = {.name = Name(kMainFunction),
                   .kind = swarm.module && rng.chance(0.7) ? FunctionKind::module : FunctionKind::plain}};
}

// The builder as a case whose history is `knobs` and one call.
Case finish(const ProgramBuilder& builder, std::vector<Name> results, const std::vector<SetKnob>& knobs) {
  Case subject{.program = builder.program()};
  subject.program.main.results = std::move(results);
  subject.history.assign(knobs.begin(), knobs.end());
  subject.history.emplace_back(builder.call());
  drop_unused(subject);
  return subject;
}

// Tries operators until the model sees one depend on the knob, or just one where it cannot tell.
void make_dependent(const Knob& knob, StatementWriter& writer, ProgramBuilder& builder) {
  constexpr int kTries = 24;
  for (int tries = 0; tries < kTries; ++tries) {
    builder.take_back(0);
    writer.write_affected_by(knob);
    Program program = builder.program();
    for (const Variable& variable : builder.state().variables()) program.main.results.push_back(variable.name);
    if (depends_on(knob, Interpreter(program), builder.call()).value_or(true)) return;
  }
}

Case draw_program(Rng& rng, const SwarmConfig& swarm, int length) {
  std::vector<SetKnob> knobs;
  for (const Knob& knob : all_knobs()) {
    if (knob.splits_loops && swarm.long_size > 0 && rng.chance(0.8)) knobs.push_back(draw_setting(rng, knob));
  }

  ProgramBuilder builder(blank_program(rng, swarm), {}, knobs);
  if (const auto second_call = row_of(swarm.theme).second_call)
    builder.rehearse([second_call, &swarm](Call& call) { second_call(swarm, call); });
  StatementWriter writer(builder, swarm, rng);
  const bool raises = rng.chance(swarm.raising);
  if (swarm.knob != nullptr) make_dependent(*swarm.knob, writer, builder);
  writer.write_theme(raises ? 1 : length);
  std::vector<Name> results = writer.choose_results();
  if (raises) writer.write_raising();
  // A compiler may drop an operator whose result is unused, and its error with it.
  if (builder.has_raised()) results.append_range(statements_of(builder.program().main.body).back()->results);
  return finish(builder, std::move(results), knobs);
}

Case draw_case(Rng& rng, const GeneratorOptions& options) {
  const int length = options.operators;
  if (options.plain) {
    Case subject = draw_program(rng, draw_plain_swarm(rng), length);
    subject.options.backend = options.backend;
    return subject;
  }

  if (const auto draw = row_of(options.theme).draw) {
    try {
      return draw(rng, options);
    } catch (const Invalid&) {
      return {};
    }
  }
  SwarmConfig swarm = draw_swarm(rng);
  swarm.usage = options.usage;
  swarm.theme = options.theme;
  swarm.knob = options.knob;
  if (const auto configure = row_of(swarm.theme).configure) configure(swarm, rng);
  follow_aim(swarm, options.aim, rng);
  if (!options.swept.empty()) suit_to_sweep(swarm, options.swept);
  if (std::cmp_greater(length, kLongProgram)) keep_to_one_graph(swarm);
  Case subject = draw_program(rng, swarm, length);
  subject.options = options.swept.empty() ? draw_options(rng, options.backend, subject.program)
                                          : CompileOptions{.backend = options.backend};
  const Call call = std::get<Call>(subject.history.back());
  subject.history.pop_back();
  HistoryWriter history(subject, swarm, rng);
  history.open(call);
  history.extend();
  return subject;
}

}  // namespace

CompileOptions draw_options(Rng& rng, const std::string& backend, const Program& program) {
  CompileOptions options{.backend = backend};
  const bool is_long = statements_of(program).size() > kLongProgram;
  options.dynamic = rng.weighted<std::optional<bool>>({{75, std::nullopt}, {is_long ? 2 : 10, true}, {15, false}});

  // Under fullgraph a graph break is a refusal, which tests nothing.
  const bool breaks = families_in(program).contains(Family::data_dependent) || has_form(program, Form::graph_break) ||
                      has_form(program, Form::set_knob);
  options.fullgraph = !breaks && rng.chance(0.12);

  for (const Setting& setting : all_settings()) {
    if (setting.codegen != Codegen::triton && (backend_of(backend).has_kernels || !setting.inductor_only) &&
        rng.chance(setting.share)) {
      options.settings.emplace(setting.name, rng.pick(setting.values).name);
    }
  }
  return options;
}

void draw_triton_settings(CompileOptions& options, Rng& rng) {
  options = with_codegen(with_codegen(std::move(options), Codegen::cpp), Codegen::triton);
  for (const Setting& setting : all_settings()) {
    if (setting.codegen == Codegen::triton && rng.chance(setting.share))
      options.settings.emplace(setting.name, rng.pick(setting.values).name);
  }
}

rc::Gen<Case> arbitrary_case(const GeneratorOptions& options) {
  return [options](const rc::Random& random, int /*size*/) {
    Rng rng(random);
    const GeneratorOptions plan = draw_plan(rng, options);
    // Each step has been checked as it was added. This catches the rare case that is at fault as a whole.
    Case subject = draw_case(rng, plan);
    for (int draws = 1; !is_valid(subject); ++draws) {
      if (draws == kMostDraws) {
        throw InputError(fmt::format("cannot generate a valid case: {}",
                                     find_flaw(subject).value_or("the reference model rejects each one")));
      }
      subject = draw_case(rng, plan);
    }
    return shrinkable(std::move(subject));
  };
}

Case generate_case(std::uint64_t seed, const GeneratorOptions& options) {
  return arbitrary_case(options)(rc::Random(seed)).value();
}

Case generate_case_for_row(std::uint64_t seed, const std::string& row_name) {
  constexpr int kTries = 200;
  const Operator* row = find_operator(row_name);
  Rng rng{rc::Random(seed)};
  for (int tries = 0; row != nullptr && tries < kTries; ++tries) {
    SwarmConfig swarm = draw_swarm(rng);
    swarm.dtypes = {rng.pick(kDTypes), draw_dtype(rng, kAnyDType)};
    swarm.long_size = 0;
    std::vector<SetKnob> knobs;
    if (rng.chance(0.3))
      knobs.push_back(draw_setting(
          rng, *find_knob(rng.one_of({"default_dtype", "autocast", "autocast", "grad_mode", "deterministic"}))));

    ProgramBuilder builder(blank_program(rng, swarm), {}, knobs);
    StatementWriter writer(builder, swarm, rng);
    if (!writer.write_row(*row)) continue;
    const Statement& apply = builder.program().main.body.back();
    Case subject = finish(builder, {row->statement ? *reads_of(apply).front() : apply.results.front()}, knobs);
    HistoryWriter(subject, swarm, rng).write_backward();
    if (is_valid(subject)) return subject;
  }
  throw std::invalid_argument(fmt::format("no valid case can be made for the row {}", row_name));
}

}  // namespace stalemate
