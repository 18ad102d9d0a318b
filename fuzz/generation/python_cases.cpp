#include "fuzz/generation/python_cases.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include <fmt/format.h>

#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/python_writer.hpp"
#include "fuzz/generation/swarm_config.hpp"
#include "fuzz/reduce/python_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// The share of cases that add their Python to a generated tensor program, which costs about twice as much.
constexpr double kOnTensorProgram = 0.08;
// Under fullgraph, a call that returns was traced whole. The other cases reach what Dynamo does at a graph break.
constexpr double kFullgraph = 0.8;
constexpr std::size_t kMostPythonStatements = 24;

Case smallest_case(Rng& rng, const std::string& backend) {
  const TensorSpec input{.shape = {rng.between(2, 5)}, .values = {std::int64_t{1}, std::int64_t{-2}, std::int64_t{3}}};
  return {.program = {.main = {.name = Name(kMainFunction),
                               .parameters = {"x0"},
                               .body = {{.results = {"v0"}, .op = "neg", .operands = {Ref{"x0"}}}},
                               .results = {"v0"}}},
          .options = {.backend = backend},
          .history = {Call{.arguments = {input}}}};
}

Case starting_case(Rng& rng, const GeneratorOptions& options) {
  if (!rng.chance(kOnTensorProgram)) {
    Case subject = smallest_case(rng, options.backend);
    subject.options.fullgraph = rng.chance(kFullgraph);
    if (rng.chance(0.1)) subject.options.dynamic = true;
    return subject;
  }
  const Theme theme = rng.one_of({Theme::module, Theme::contexts, Theme::numbers, Theme::sizes});
  Case subject = rng.roll(arbitrary_case({.backend = options.backend, .operators = 2, .theme = theme}));
  const std::size_t second_call = std::ranges::find_if(subject.history, is_observed) - subject.history.begin() + 3;
  subject.history.resize(std::min(subject.history.size(), second_call));
  return subject;
}

// An operator of the table, on a tensor that Python has made.
void apply_operator(Case& subject, Rng& rng) {
  Function& main = subject.program.main;
  const std::map<Name, Sort> sorts = sorts_of(subject);
  const auto tensor = std::ranges::find_last_if(
      main.results, [&](const Name& name) { return sorts.contains(name) && sorts.at(name) == Sort::tensor; });
  if (tensor.empty()) return;
  const Operator* row = rng.pick(rows_of(Family::pointwise));
  while (arity(*row, Spelling::function) != 1) row = rng.pick(rows_of(Family::pointwise));
  const Name result = fmt::format("t{}", main.body.size());
  main.body.push_back({.results = {result}, .op = std::string(row->name), .operands = {Ref{tensor.front()}}});
  main.results.push_back(result);
}

void write_statements(Case& subject, PythonStatementWriter& writer, Rng& rng, std::int64_t count) {
  for (; count > 0; --count) {
    writer.write();
    if (!subject.options.fullgraph && rng.chance(0.1)) subject.program.main.body.push_back(graph_break_statement());
  }
}

// Each change is followed by a call. One that is made again brings back an earlier state.
void write_changes(Case& subject, PythonStatementWriter& writer, Rng& rng, std::int64_t count) {
  for (; count > 0; --count) {
    Call call = *steps_of<Call>(subject).back();
    const std::vector<Run*> earlier = steps_of<Run>(subject);
    if (earlier.size() >= 2 && rng.chance(0.4)) {
      subject.history.emplace_back(with_fresh_names(subject, *earlier[earlier.size() - 2]));
    } else if (std::optional<Run> change = rng.chance(0.75) ? writer.draw_change() : std::nullopt) {
      subject.history.emplace_back(std::move(*change));
    } else if (steps_of<Call>(subject).size() > 1 && rng.chance(0.3)) {
      call = *steps_of<Call>(subject).front();
    } else {
      for (Argument& argument : call.arguments) argument = rng.chance(0.6) ? writer.vary(argument) : argument;
      auto* tensor = call.arguments.empty() ? nullptr : std::get_if<TensorSpec>(call.arguments.data());
      if (tensor != nullptr && tensor->shape.size() == 1 && rng.chance(0.2)) ++tensor->shape.front();
    }
    subject.history.emplace_back(std::move(call));
  }
}

}  // namespace

Case draw_python_values(Rng& rng, const GeneratorOptions& options) {
  Case subject = starting_case(rng, options);
  PythonStatementWriter writer(subject, rng, options.usage, rng.one_of({0.0, 0.15, 0.4}));
  write_statements(subject, writer, rng, options.operators);
  write_changes(subject, writer, rng, rng.chance(0.3) ? 1 : 0);
  if (rng.chance(0.5)) apply_operator(subject, rng);
  return subject;
}

Case draw_python_objects(Rng& rng, const GeneratorOptions& options) {
  Case subject = starting_case(rng, options);
  PythonStatementWriter writer(subject, rng, options.usage, 0.85);
  write_statements(subject, writer, rng, options.operators);
  write_changes(subject, writer, rng, rng.between(1, 4));
  return subject;
}

Case generate_case_for_python_row(std::uint64_t seed, const PythonRow& row) {
  constexpr int kTries = 50;
  Rng rng{rc::Random(seed)};
  for (int tries = 0; tries < kTries; ++tries) {
    Case subject = smallest_case(rng, "eager");
    subject.options.fullgraph = true;
    PythonStatementWriter(subject, rng, nullptr, 0.3).write(row);
    if (std::ranges::contains(python_statements(subject), row.name, &Statement::op) && is_valid(subject))
      return subject;
  }
  throw std::invalid_argument(fmt::format("no valid case can be made for the row {}", row.name));
}

Case case_of_python_rows(std::span<const PythonRow* const> rows, const std::string& backend, Rng& rng) {
  Case subject = smallest_case(rng, backend);
  subject.options.fullgraph = true;
  PythonStatementWriter writer(subject, rng, nullptr, rng.one_of({0.0, 0.4}));
  for (const PythonRow* row : rows) writer.write_into_function(*row);
  return subject;
}

Case case_of_swapping_row(const PythonRow& row, const std::string& backend, Rng& rng) {
  const PythonRow& call_thunk = *find_python_row("py.call.thunk");
  Case subject = smallest_case(rng, backend);
  subject.options.fullgraph = true;
  PythonStatementWriter writer(subject, rng, nullptr, 0);
  writer.write(row);
  const std::vector<Name> thunks = subject.program.setup.back().results;
  writer.write(call_thunk, thunks.front());
  const Step call = subject.history.front();
  const Run swap{
      .body = {
          {.results = {"v9"}, .op = call_thunk.name, .operands = {Ref{thunks.back()}}, .spelling = Spelling::guarded}}};
  for (int swaps = 0; swaps < 2; ++swaps)
    subject.history.insert(subject.history.end(), {with_fresh_names(subject, swap), call});
  return subject;
}

void edit_python(Case& subject, Rng& rng, const Usage* usage) {
  const std::size_t size = python_statements(subject).size();
  if (size > 0 && rng.chance(static_cast<double>(size) / kMostPythonStatements))
    return remove_python_statement(subject, rng.below(size));
  const bool changes = !subject.program.setup.empty() && rng.chance(0.5);
  if (changes) subject.history.erase(std::ranges::find_if(subject.history, is_observed) + 1, subject.history.end());
  PythonStatementWriter writer(subject, rng, usage, subject.program.setup.empty() ? 0.15 : 0.6);
  if (changes) return write_changes(subject, writer, rng, rng.between(1, 3));
  write_statements(subject, writer, rng, rng.between(1, 2));
}

}  // namespace stalemate
