// Structure-aware edits. Each may leave the case invalid, in which case it is thrown away and another is tried.
#include <algorithm>
#include <ranges>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/history_writer.hpp"
#include "fuzz/generation/python_cases.hpp"
#include "fuzz/generation/statement_writer.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

constexpr int kMutationTries = 24;
// Generations of insertions would otherwise make programs ever slower to compile.
constexpr std::size_t kLongestProgram = 64;

bool is_call(const Step& step) { return std::holds_alternative<Call>(step); }

// A new swarm whose tensors fit those that the case already has.
SwarmConfig swarm_for(Rng& rng, const Call& call, const Usage* usage, const Aim* aim) {
  SwarmConfig swarm = draw_swarm(rng);
  swarm.usage = usage;
  swarm.long_size = 0;
  if (const auto tensors = of_type<TensorSpec>(call.arguments); !tensors.empty()) {
    swarm.dtypes.front() = tensors.front()->dtype;
    swarm.shape = tensors.front()->shape;
    std::ranges::replace(swarm.shape, 0, 1);
  }
  follow_aim(swarm, aim, rng);
  return swarm;
}

void insert_statements(Case& subject, const SwarmConfig& swarm, Rng& rng) {
  Function& main = subject.program.main;
  const auto position = main.body.begin() + rng.between(0, std::ssize(main.body));
  Program head = subject.program;
  head.main.body.assign(main.body.begin(), position);
  const Block tail(position, main.body.end());

  std::vector<SetKnob> knobs;
  for (const Step& step : subject.history | std::views::take_while(std::not_fn(is_call))) {
    if (const auto* setting = std::get_if<SetKnob>(&step)) knobs.push_back(*setting);
  }
  const std::vector<Call*> calls = steps_of<Call>(subject);
  const std::set<Name> taken = names_in(subject.program);
  ProgramBuilder builder(std::move(head), *calls.front(), knobs, taken);
  StatementWriter writer(builder, swarm, rng);
  writer.write(static_cast<int>(rng.between(1, 6)));
  std::vector<Name> results = writer.choose_results();
  std::erase_if(results, [&](const Name& name) { return taken.contains(name); });

  const auto added = builder.call().arguments | std::views::drop(main.parameters.size());
  for (Call* call : calls) call->arguments.append_range(added);
  subject.program = builder.program();
  main.body.append_range(tail);
  main.results.append_range(results);
}

// Whatever read the statement's results reads its first operand instead.
void remove_statement(Case& subject, const SwarmConfig& /*swarm*/, Rng& rng) {
  Function& main = subject.program.main;
  if (main.body.size() < 2) return;
  const auto position = main.body.begin() + rng.between(0, std::ssize(main.body) - 1);
  const Statement removed = std::move(*position);
  main.body.erase(position);
  const auto operands = reads_of(removed);
  if (operands.empty()) return;
  const auto was_bound = [&](const Name& name) { return std::ranges::contains(removed.results, name); };
  for (Statement* statement : statements_of(main.body)) {
    for (Name* name : reads_of(*statement)) *name = was_bound(*name) ? *operands.front() : *name;
  }
  std::ranges::replace_if(main.results, was_bound, *operands.front());
}

void vary_statement(Case& subject, const SwarmConfig& /*swarm*/, Rng& rng) {
  const auto statements = statements_of(subject.program);
  Statement* apply = statements.empty() ? nullptr : rng.pick(statements);
  if (apply == nullptr || form_of(*apply) != Form::apply) return;
  if (apply->spelling != Spelling::out && rng.chance(0.2)) {
    apply->spelling = apply->spelling == Spelling::in_place ? Spelling::function : Spelling::in_place;
  } else {
    *apply = vary(rng, *apply);
  }
}

// Keeps the history up to one of its first calls, and goes on differently.
void rewrite_history(Case& subject, const SwarmConfig& swarm, Rng& rng) {
  auto last = std::ranges::find_if(subject.history, is_call);
  if (const auto next = std::find_if(last + 1, subject.history.end(), is_call);
      next != subject.history.end() && rng.chance(0.3))
    last = next;
  subject.history.erase(last + 1, subject.history.end());
  HistoryWriter history(subject, swarm, rng);
  history.write_backward();
  history.extend();
}

// The same program on other inputs from the start.
void restart_history(Case& subject, const SwarmConfig& swarm, Rng& rng) {
  const auto first = std::ranges::find_if(subject.history, is_call);
  Call call = std::get<Call>(*first);
  subject.history.erase(first, subject.history.end());
  const auto change = rng.weighted<CallChange (*)(Rng&, const Call&)>(
      {{3, change_of_dtype}, {2, change_of_size}, {2, change_of_layout}, {2, change_of_requires_grad}});
  change(rng, call)(rng, call);
  subject.history.emplace_back(call);
  if (find_flaw(subject)) return;
  HistoryWriter history(subject, swarm, rng);
  history.write_backward();
  history.extend();
}

void redraw_options(Case& subject, const SwarmConfig& /*swarm*/, Rng& rng) {
  subject.options = draw_options(rng, subject.options.backend, subject.program);
}

bool try_edit(Case& subject, Rng& rng, const Usage* usage, const Aim* aim) {
  using Edit = void (*)(Case&, const SwarmConfig&, Rng&);
  const bool is_long = statements_of(subject.program).size() > kLongestProgram;
  const auto edit = rng.weighted<Edit>({{is_long ? 0 : 5, insert_statements},
                                        {is_long ? 6 : 2, remove_statement},
                                        {3, vary_statement},
                                        {3, rewrite_history},
                                        {4, restart_history},
                                        {1, redraw_options}});
  Case edited = subject;
  try {
    if (has_python(edited)) {
      edit_python(edited, rng, usage);
    } else {
      edit(edited, swarm_for(rng, *steps_of<Call>(edited).front(), usage, aim), rng);
    }
  } catch (const Invalid&) {
    return false;
  }
  drop_unused(edited);
  if (!is_valid(edited) || fingerprint(edited) == fingerprint(subject)) return false;
  subject = std::move(edited);
  return true;
}

}  // namespace

Case mutate_case(const Case& parent, std::uint64_t seed, const Usage* usage, const Aim* aim) {
  Rng rng{rc::Random(seed)};
  Case mutant{.program = parent.program, .options = parent.options, .history = parent.history};
  // A costly setting would otherwise be handed down to every descendant.
  if (rng.chance(0.7)) mutant.options.settings.clear();
  const bool has_call = std::ranges::any_of(mutant.history, is_call);
  const auto wanted = rng.between(2, 4);
  int edits = 0;
  for (int tries = 0; has_call && edits < wanted && tries < kMutationTries; ++tries)
    edits += static_cast<int>(try_edit(mutant, rng, usage, aim));
  if (edits > 0 && fingerprint(mutant) != fingerprint(parent)) return mutant;
  return rng.roll(arbitrary_case({.backend = parent.options.backend, .usage = usage, .aim = aim}));
}

}  // namespace stalemate
