#include "fuzz/conformance/assembly.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/calls/composition.hpp"
#include "oracles/reference/timeline.hpp"

namespace stalemate::conformance {
namespace {

using Paths = std::vector<std::pair<std::string, std::string>>;

// Appends an example to a program under new names, and returns its paths.
Paths append_example(Program& program, const Program& example, bool is_only) {
  const Function& main = program.main;
  const std::size_t parameters = main.parameters.size();
  const std::size_t results = main.results.size();
  const std::size_t slots = program.slots.size();
  append_program(program, example);

  Paths paths = {{"knob", "knob"}};
  const std::size_t own_results = example.main.results.size();
  for (std::size_t index = 0; index < own_results; ++index) {
    const std::string own = own_results == 1 ? "result" : fmt::format("result[{}]", index);
    paths.emplace_back(is_only ? own : fmt::format("result[{}]", results + index), own);
  }
  for (std::size_t index = 0; index < example.main.parameters.size(); ++index) {
    for (const char* const role : {"args", "grad.args"})
      paths.emplace_back(fmt::format("{}[{}]", role, parameters + index), fmt::format("{}[{}]", role, index));
  }
  for (const auto& [own, renamed] : std::views::zip(example.slots, program.slots | std::views::drop(slots))) {
    for (const char* const role : {"state.", "grad."}) paths.emplace_back(role + renamed.name, role + own.name);
  }
  return paths;
}

// Writes a history, and has the reference model follow it. Any member may throw Invalid.
class EpisodeWriter {
 public:
  EpisodeWriter(Assembly& assembly, const Setup& setup, std::vector<const Example*> examples)
      : assembly_(assembly), setup_(setup), examples_(std::move(examples)), timeline_(assembly.subject.program) {}

  void write_opening(std::size_t rounds) {
    for (const Step& step : setup_.opening) take(step);
    for (std::size_t round = 0; round < rounds; ++round) call(fmt::to_string(round), round);
    assembly_.first_change = assembly_.subject.history.size();
  }

  void write(const Episode& episode) {
    for (const std::string& value : episode.values) {
      const SetKnob setting{episode.knob, value};
      if (!episode.in_context) take(setting);
      call(fmt::format("{}={}", episode.knob, value), 0,
           episode.in_context ? std::vector{setting} : std::vector<SetKnob>());
    }
    if (!episode.in_context) take(SetKnob{episode.knob, std::string(find_knob(episode.knob)->values.front().name)});
    call(episode.knob + " restored", 0);
  }

 private:
  void take(Step step) {
    timeline_.take(step);
    assembly_.subject.history.push_back(std::move(step));
  }

  void observe(const std::string& label, Step step) {
    assembly_.steps[label] = assembly_.subject.history.size();
    take(std::move(step));
  }

  void call(const std::string& label, std::size_t round, std::vector<SetKnob> contexts = {}) {
    Call step{.contexts = std::move(contexts)};
    for (const Example* example : examples_) step.arguments.append_range(example->calls[round]);
    observe(label, std::move(step));
    if (const Modes modes = timeline_.interpreter().modes(); !modes.grad || modes.autocast) return;

    Backward backward{.weighted = true};
    for (const auto& [index, result] : std::views::enumerate(timeline_.open_call()->results)) {
      const auto* tensor = std::get_if<Tensor>(&result);
      if (tensor != nullptr && tensor->requires_grad && kFloats.contains(tensor->dtype))
        backward.results.push_back(index);
    }
    for (std::size_t first = 0; const Example* example : examples_) {
      for (const std::size_t index : example->differentiable) backward.results.push_back(first + index);
      first += example->program.main.results.size();
    }
    if (!backward.results.empty()) observe(label + ", backward", std::move(backward));
  }

  Assembly& assembly_;
  const Setup& setup_;
  std::vector<const Example*> examples_;
  Timeline timeline_;
};

StepObservation project_step(StepObservation& whole, const Paths& paths) {
  // All but the values, which are too many to copy for each cell.
  auto values = std::exchange(whole.values, {});
  StepObservation part = whole;
  whole.values = std::move(values);
  for (const auto& [shared, own] : paths) {
    for (auto at = whole.values.lower_bound(shared); at != whole.values.end() && at->first.starts_with(shared); ++at) {
      const std::string rest = at->first.substr(shared.size());
      if (rest.empty() || rest.front() == '.' || rest.front() == '[') part.values.emplace(own + rest, at->second);
    }
  }
  return part;
}

}  // namespace

std::optional<Assembly> assemble(const Batch& cells) {
  std::vector<const Example*> examples;
  for (const Cell* cell : cells) {
    if (examples.empty() || examples.back() != cell->example.get()) examples.push_back(cell->example.get());
  }
  const Setup& setup = *cells.front()->setup;
  // After a graph break an operator would run eagerly, and pass on the strength of its neighbours' graph.
  Assembly assembly{.subject = {.program = {.main = {.name = Name(kMainFunction)}},
                                .options = {.fullgraph = setup.fullgraph, .settings = setup.settings}}};
  for (const Example* example : examples) {
    assembly.paths[example] = append_example(assembly.subject.program, example->program, examples.size() == 1);
  }
  try {
    // A knob's cell needs one set of data only.
    const bool only_knobs = std::ranges::all_of(cells, [](const Cell* cell) { return cell->episode.has_value(); });
    EpisodeWriter writer(assembly, setup, examples);
    writer.write_opening(only_knobs ? 1 : examples.front()->calls.size());
    std::set<std::string> knobs;
    for (const Cell* cell : cells) {
      if (cell->episode && knobs.insert(cell->episode->knob).second) writer.write(*cell->episode);
    }
  } catch (const Invalid&) {
    return std::nullopt;
  }
  return assembly;
}

Observation project(Observation& whole, const Assembly& shared, const Cell& cell, const Assembly& own) {
  Observation part{.ending = whole.ending};
  for (const auto& [label, index] : own.steps) {
    const auto twin = shared.steps.find(label);
    if (twin == shared.steps.end()) continue;
    if (whole.unfinished_step == twin->second) part.unfinished_step = index;
    const auto seen = std::ranges::find(whole.steps, twin->second, &StepObservation::step);
    if (seen == whole.steps.end()) continue;
    part.steps.push_back(project_step(*seen, shared.paths.at(cell.example.get())));
    part.steps.back().step = index;
  }
  std::ranges::sort(part.steps, {}, &StepObservation::step);
  return part;
}

}  // namespace stalemate::conformance
