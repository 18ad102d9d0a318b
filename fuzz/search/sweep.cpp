#include "fuzz/search/sweep.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "corpus/calls/direct_call.hpp"
#include "corpus/errors.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/tables/settings.hpp"
#include "fuzz/generation/python_cases.hpp"
#include "fuzz/generation/themes.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {
namespace {

// From here on a graph's fixed cost hardly shows, and a larger one only loses more when it raises.
constexpr std::ptrdiff_t kRowsInGroup = 40;
constexpr std::ptrdiff_t kFunctionsInGroup = 16;  // Each brings its optional arguments.
constexpr std::ptrdiff_t kPythonRowsInGroup = 8;  // Dynamo declines about one in thirty.
// Samples are parsed only as their turn comes, and a function has cells if one of them has this.
constexpr std::string_view kForwardRole = R"("role":"forward")";

using Groups = std::vector<SweepGroup>;

template <class Cell>
Groups grouped(const SweepGroup& like, std::vector<Cell> SweepGroup::* list, const std::vector<Cell>& cells,
               std::ptrdiff_t size) {
  Groups groups;
  for (const auto chunk : cells | std::views::chunk(size))
    (groups.emplace_back(like).*list).assign(chunk.begin(), chunk.end());
  return groups;
}

Groups table_groups(Theme theme, Rng& rng, Family last = Family::idiom) {
  Rows rows = row_of(theme).rows();
  std::erase_if(rows, [&](const Operator* row) { return row->family == Family::random || row->family > last; });
  rng.shuffle(rows);
  return grouped({.theme = theme}, &SweepGroup::rows, rows, kRowsInGroup);
}

// A composite operator never comes to a backend of torch.compile.
template <class Predicate>
Groups call_groups(Theme theme, const Catalogue& catalogue, Rng& rng, Predicate is_wanted) {
  std::vector<const Callable*> functions;
  for (const Callable& function : catalogue.functions) {
    if (function.name.starts_with(kAtenPrefix) && !function.composite && function.samples.contains(kForwardRole) &&
        std::invoke(is_wanted, function))
      functions.push_back(&function);
  }
  rng.shuffle(functions);
  return grouped({.theme = theme}, &SweepGroup::functions, functions, kFunctionsInGroup);
}

template <class Predicate>
Groups python_groups(Theme theme, std::ptrdiff_t size, Rng& rng, Predicate is_wanted) {
  std::vector<const PythonRow*> rows;
  for (const PythonRow& row : all_python_rows()) {
    if (is_wanted(row)) rows.push_back(&row);
  }
  rng.shuffle(rows);
  return grouped({.theme = theme}, &SweepGroup::python, rows, size);
}

bool is_swapping(const PythonRow& row) { return row.is(RowFlag::swaps); }

// Basic rows and members come with the others, and changes from outside are left to their theme.
bool is_traced_alone(const PythonRow& row) {
  return !is_swapping(row) && !row.is(RowFlag::basic) && !row.is(RowFlag::member) && !row.is(RowFlag::rare) &&
         !(row.is(RowFlag::outside) && row.is(RowFlag::writes));
}

// The C++ for one element is written apart from that for a vector.
Groups as_scalar_code(Groups groups) {
  for (SweepGroup& group : groups) group.settings = {{"vector_width", "scalar"}};
  return groups;
}

// Besides the knobs, a cache's key holds the graph, what its inputs are like, and the user's passes.
Groups key_groups() {
  Groups groups;
  for (const Theme theme : {Theme::twins, Theme::layouts, Theme::sizes, Theme::twins, Theme::layouts})
    groups.push_back({.theme = theme});
  for (const Setting& setting : all_settings() | std::views::filter(&Setting::is_custom_pass)) {
    groups.push_back(
        {.theme = Theme::twins, .settings = {{std::string(setting.name), std::string(setting.values.front().name)}}});
  }
  return groups;
}

// One operator that shows the knob in the graph would hide a key that lacks it, so each cell has a case to itself. A
// knob gets as many families as its weight, and those that seldom matter are left to the theme.
Groups knob_groups() {
  Groups groups;
  for (std::size_t place = 0, before = 1; std::exchange(before, groups.size()) != groups.size(); ++place) {
    for (const Knob& knob : all_knobs()) {
      const std::vector<Family> families = knob.affects.empty() ? std::vector{Family::pointwise} : knob.affects;
      if (place < std::min(families.size(), static_cast<std::size_t>(knob.weight)))
        groups.push_back({.theme = Theme::knob, .rows = rows_of(families[place]), .knob = &knob});
    }
  }
  return groups;
}

// Each list keeps its order, and all end together.
Groups interleaved(const std::vector<Groups>& lists) {
  std::multimap<double, const SweepGroup*> placed;
  for (const Groups& list : lists) {
    for (const auto& [index, group] : std::views::enumerate(list))
      placed.emplace(static_cast<double>(index) / static_cast<double>(list.size()), &group);
  }
  Groups groups;
  for (const SweepGroup* group : placed | std::views::values) groups.push_back(*group);
  return groups;
}

// Knobs and keys are few, and one cell of them often fails to show a fault, so they take every other turn at the start.
// The table's rows on floats go last. They cost the most, and add other data and arguments to the same operators.
Groups of_kernels(Codegen codegen, const Catalogue& catalogue, Rng& rng) {
  std::vector lists = {call_groups(Theme::operators, catalogue, rng, &Callable::lowered),
                       table_groups(Theme::integers, rng)};
  std::vector<Groups> later = {table_groups(Theme::floats, rng)};
  if (codegen == Codegen::cpp) {
    const auto is_pointwise = [](const Callable& function) { return function.lowered && function.pointwise; };
    lists.push_back(as_scalar_code(call_groups(Theme::operators, catalogue, rng, is_pointwise)));
    for (const Theme theme : {Theme::floats, Theme::integers})
      later.push_back(as_scalar_code(table_groups(theme, rng, Family::cast)));
  }
  const Groups histories = interleaved({knob_groups(), key_groups()});
  const Groups operators = interleaved(lists);
  Groups groups = interleaved({histories, operators | std::views::take(histories.size()) | std::ranges::to<Groups>()});
  groups.append_range(operators | std::views::drop(histories.size()));
  groups.append_range(interleaved(later));
  return groups;
}

// Of an operator that the compiler leaves to eager's own kernel, only the metadata can be wrong.
Groups of_decompositions(const Catalogue& catalogue, Rng& rng) {
  const auto is_left = [](const Callable& function) { return !function.decomposed && !function.lowered; };
  Groups groups = call_groups(Theme::operators, catalogue, rng, &Callable::decomposed);
  groups.append_range(
      interleaved({table_groups(Theme::gradients, rng), call_groups(Theme::operators, catalogue, rng, is_left)}));
  groups.append_range(call_groups(Theme::gradients, catalogue, rng, [](const Callable&) { return true; }));
  return groups;
}

Groups of_capture(Rng& rng) {
  return interleaved({python_groups(Theme::python_objects, 1, rng, is_swapping),
                      python_groups(Theme::python_values, kPythonRowsInGroup, rng, is_traced_alone)});
}

// The body of a custom operator changes, which only a pass that inlines it can tell a cache.
Case case_for_custom_pass(const std::string& backend) {
  const auto adding = [](double number) {
    return Statement{.results = {"v0"}, .op = "add.number", .operands = {Ref{"v0"}, number}};
  };
  const Call call{.arguments = {TensorSpec{.shape = {3}, .values = {1.5, -2.0, 3.0}}}};
  Program program{.main = {.name = Name(kMainFunction),
                           .parameters = {"x0"},
                           .body = {invoke_statement("v1", "h0", {Ref{"x0"}})},
                           .results = {"v1"}}};
  program.helpers = {
      {.name = "h0", .kind = FunctionKind::custom_op, .parameters = {"v0"}, .body = {adding(2)}, .results = {"v0"}}};
  return {.program = std::move(program),
          .options = {.backend = backend},
          .history = {call, Reset{}, Redefine{.function = "h0", .replacement = adding(3)}, call}};
}

Case drawn_case(const SweepGroup& group, const std::string& backend, const Usage& usage, Rng& rng) {
  if (group.theme == Theme::python_objects) return case_of_swapping_row(*group.python.front(), backend, rng);
  if (group.theme == Theme::python_values) return case_of_python_rows(group.python, backend, rng);
  if (group.theme == Theme::twins && !group.settings.empty()) return case_for_custom_pass(backend);
  const auto seed = static_cast<std::uint64_t>(rng.between(0, std::numeric_limits<std::int64_t>::max() - 1));
  const bool has_one = group.knob != nullptr || group.rows.empty();
  Case subject =
      generate_case(seed, {.backend = backend,
                           .operators = has_one ? row_of(group.theme).least : static_cast<int>(group.rows.size()),
                           .usage = &usage,
                           .theme = group.theme,
                           .knob = group.knob,
                           .swept = group.rows});
  subject.options = {.backend = backend};
  return subject;
}

}  // namespace

std::optional<Case> case_of_group(const SweepGroup& group, const std::string& backend, const Usage& usage, Rng& rng) {
  try {
    Case subject = drawn_case(group, backend, usage, rng);
    subject.options.settings.insert_range(group.settings);
    return subject;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const Invalid&) {
    return std::nullopt;
  }
}

Sweep::Sweep(const Backend& backend, Codegen codegen, const Catalogue& catalogue, Rng& rng) {
  if (backend.stage == Stage::capture) open_.append_range(of_capture(rng));
  if (backend.stage == Stage::decomposition) open_.append_range(of_decompositions(catalogue, rng));
  if (backend.has_kernels) open_.append_range(of_kernels(codegen, catalogue, rng));
}

SweepGroup Sweep::take() {
  SweepGroup group = std::move(open_.front());
  open_.pop_front();
  return group;
}

void Sweep::reopen(const SweepGroup& group) {
  const auto halve = [&](auto list) {
    const auto& cells = group.*list;
    if (group.knob == nullptr && cells.size() > 1)
      open_.prepend_range(grouped(group, list, cells, (std::ssize(cells) + 1) / 2));
  };
  halve(&SweepGroup::rows);
  halve(&SweepGroup::functions);
  halve(&SweepGroup::python);
}

}  // namespace stalemate
