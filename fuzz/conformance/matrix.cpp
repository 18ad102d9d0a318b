#include "fuzz/conformance/matrix.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/operators/typed_names.hpp"
#include "corpus/suggestion.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/batches.hpp"
#include "fuzz/conformance/call_cells.hpp"

namespace stalemate::conformance {
namespace {

using Names = std::vector<std::string>;

// What it takes for a knob to matter.
struct Recipe {
  std::vector<DType> dtypes = {DType::float32, DType::int64, DType::boolean, DType::complex64};  // The first that fits.
  bool gradients = true;  // Where the operator has any.
  bool edges = false;
  bool follows_default_dtype = false;
  bool in_context = false;
  Names values;  // Empty: all of the knob's.
  Setup setup;
};

// With this one, a knob's cell has the very example of a dtype's cell, and one compile serves both.
const Recipe& usual_recipe() {
  static const Recipe usual;
  return usual;
}

const Recipe& recipe_of(const Knob& knob) {
  static const std::map<std::string_view, Recipe> special = {
      {"default_dtype",
       {.dtypes = {DType::float32, DType::int64, DType::boolean}, .gradients = false, .follows_default_dtype = true}},
      // A backward pass belongs outside autocast.
      {"autocast", {.in_context = true}},
      {"autocast_cache", {.gradients = false, .setup = {.opening = {SetKnob{"autocast", "bfloat16"}}}}},
      // The other values depend on the machine. The setting makes Inductor's loops parallel on small tensors too.
      {"threads", {.gradients = false, .values = {"4"}, .setup = {.settings = {{"min_chunk_size", "1"}}}}},
      {"flush_denormal", {.dtypes = {DType::float32}, .gradients = false, .edges = true}},
      {"attention_half_math",
       {.dtypes = {DType::bfloat16}, .setup = {.opening = {SetKnob{"attention_backend", "math"}}}}},
      {"mha_fastpath", {.setup = {.opening = {ChangeModule{ModuleChange::eval}, SetKnob{"grad_mode", "off"}}}}},
  };
  const auto found = special.find(knob.name);
  return found == special.end() ? usual_recipe() : found->second;
}

// These may regroup their sums and products, which decides whether an infinity ends as one or as NaN.
bool leaves_edges_open(Family family) {
  using enum Family;
  return std::ranges::contains(std::array{matmul, convolution, normalization, attention, loss}, family);
}

// The examples of one operator's forms. Each is made once.
class Examples {
 public:
  std::shared_ptr<const Example> find(const Operator& row, DType dtype, bool gradients, const Recipe& recipe) {
    using enum DataStyle;
    ExampleRequest request{.dtype = dtype,
                           .data = {ordinary, exact},
                           .gradients = gradients,
                           .follows_default_dtype = recipe.follows_default_dtype};
    if (!gradients && !leaves_edges_open(row.family)) request.data.push_back(edges);
    if (recipe.edges) request.data = {edges};
    const auto [known, is_new] = made_.try_emplace({&row, &recipe, request});
    if (auto example = is_new ? find_example(row, request) : std::nullopt) {
      known->second = std::make_shared<const Example>(*std::move(example));
    }
    return known->second;
  }

  std::shared_ptr<const Example> first_for(const Operator& row, const Recipe& recipe) {
    for (const DType dtype : recipe.dtypes) {
      for (const bool gradients : {recipe.gradients, false}) {
        if (auto example = find(row, dtype, gradients, recipe)) return example;
      }
    }
    return nullptr;
  }

 private:
  std::map<std::tuple<const Operator*, const Recipe*, ExampleRequest>, std::shared_ptr<const Example>> made_;
};

bool matches(const std::string& pattern, std::string_view name) {
  return fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

bool selects(const Names& patterns, std::string_view name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const auto& each) { return matches(each, name); });
}

bool has_cells(const Operator& row) { return is_tensor_operator(row) || row.family == Family::layer; }

bool matches_any(const std::string& pattern, const std::set<std::string_view>& names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return matches(pattern, name); });
}

void require_matches(std::string_view option, const Names& patterns, const std::set<std::string_view>& names) {
  constexpr std::size_t kMostListed = 40;
  for (const std::string& pattern : patterns) {
    if (matches_any(pattern, names)) continue;
    const Names choices(names.begin(), names.end());
    const auto nearest =
        suggestion_for(pattern, choices).or_else([&] { return suggestion_for(bare_name(pattern), choices); });
    throw InputError(fmt::format("{}: {:?} matches nothing. {}{}", option, pattern,
                                 nearest ? fmt::format("Did you mean {}? ", *nearest) : "",
                                 names.size() <= kMostListed ? fmt::format("Choose from {}", fmt::join(names, ", "))
                                                             : "stalemate conform --list prints every cell"));
  }
}

// The selection with the table's own names for operators. Throws InputError for a name that matches nothing.
Selection resolved(Selection selection, const std::vector<CallRow>& calls) {
  std::set<std::string_view> ops;
  for (const Operator& row : all_operators() | std::views::filter(has_cells)) {
    ops.insert({row.name, operator_of_row(row.name)});
  }
  const std::set<std::string_view> own = ops;
  for (const CallRow& row : calls) ops.insert({row.op, row.bare});
  for (const std::string& typed : std::exchange(selection.ops, {})) {
    Names meant = matches_any(bare_name(typed), own) ? Names{} : operators_meant_by(typed);
    meant.push_back(bare_name(typed));
    std::erase_if(meant, [&](const std::string& name) { return !matches_any(name, ops); });
    if (meant.empty() || matches_any(typed, own) || std::ranges::contains(calls, typed, &CallRow::op)) meant.clear();
    if (meant.empty() || matches_any(typed, ops)) meant.push_back(typed);
    std::ranges::move(meant, std::back_inserter(selection.ops));
  }
  require_matches("--ops", selection.ops, ops);
  require_dtypes_and_knobs(selection);
  return selection;
}

GradedCell heading_of(const Operator& row, DType dtype, Section section, std::string_view knob = "") {
  GradedCell heading{.op = std::string(knob.empty() ? row.name : operator_of_row(row.name)),
                     .family = std::string(magic_enum::enum_name(row.family)),
                     .section = section,
                     .dtype = std::string(name_of(dtype)),
                     .knob = std::string(knob)};
  heading.name = knob.empty() ? fmt::format("{}/{}/{}", heading.op, heading.dtype, magic_enum::enum_name(section))
                              : fmt::format("{}/{}", heading.op, knob);
  return heading;
}

void add_dtype_cells(const Operator& row, DType dtype, Examples& examples, std::vector<Cell>& cells) {
  for (const Section section : {Section::forward, Section::backward}) {
    if (auto example = examples.find(row, dtype, section == Section::backward, usual_recipe())) {
      cells.push_back({.heading = heading_of(row, dtype, section), .example = example, .setup = &usual_recipe().setup});
    }
  }
}

void add_fused_cell(const Operator& row, const Selection& selection, std::vector<Cell>& cells) {
  for (const DType dtype : usual_recipe().dtypes) {
    auto example = find_example(row, {.dtype = dtype, .data = {DataStyle::ordinary, DataStyle::exact}, .fused = true});
    if (!example) continue;
    if (selects(selection.dtypes, name_of(dtype))) {
      cells.push_back({.heading = heading_of(row, dtype, Section::fused),
                       .example = std::make_shared<const Example>(*std::move(example)),
                       .setup = &usual_recipe().setup});
    }
    return;
  }
}

// The name of an operator of the table also selects the ATen operators and the module that it stands for.
void add_call_cells(const CallRow& row, const Selection& selection, std::vector<Cell>& cells) {
  const auto is_selected = [&](const std::string& name) { return selects(selection.ops, name); };
  if (!is_selected(row.op) && !is_selected(row.bare) &&
      (row.family == "transform" || std::ranges::none_of(operators_meant_by(row.bare), is_selected)))
    return;
  std::ranges::copy_if(cells_of(row), std::back_inserter(cells),
                       [&](const Cell& cell) { return selects(selection.dtypes, cell.heading.dtype); });
}

// Gives the cell those of the knob's values under which the reference model accepts its example. False if there is
// none.
bool add_episode(Cell& cell, const Knob& knob, const Recipe& recipe) {
  cell.episode = {.knob = std::string(knob.name), .in_context = recipe.in_context || knob.setter.empty()};
  Names accepted;
  for (const KnobValue& value : knob.values | std::views::drop(1)) {
    if (!selects(recipe.values, value.name)) continue;
    cell.episode->values = {std::string(value.name)};
    if (assemble({&cell})) accepted.emplace_back(value.name);
  }
  cell.episode->values = std::move(accepted);
  return !cell.episode->values.empty();
}

// An operator meets each knob once, in the first of its forms that the knob affects.
void add_knob_cells(const Rows& forms, const Selection& selection, Examples& examples, std::vector<Cell>& cells) {
  for (const Knob& knob : all_knobs()) {
    if (!selects(selection.knobs, knob.name)) continue;
    const Recipe& recipe = recipe_of(knob);
    for (const Operator* row : forms) {
      // The reference model knows exactly which results follow the default dtype, whatever their family.
      const bool affected =
          recipe.follows_default_dtype || knob.affects.empty() || std::ranges::contains(knob.affects, row->family);
      const auto example = affected ? examples.first_for(*row, recipe) : nullptr;
      if (!example) continue;
      Cell cell{.heading = heading_of(*row, example->dtype, Section::knob, knob.name),
                .example = example,
                .setup = &recipe.setup};
      if (!add_episode(cell, knob, recipe)) continue;
      if (selects(selection.dtypes, cell.heading.dtype)) cells.push_back(std::move(cell));
      break;
    }
  }
}

}  // namespace

void require_dtypes_and_knobs(const Selection& selection) {
  std::set<std::string_view> dtypes;
  for (const DType dtype : kDTypes) dtypes.insert(name_of(dtype));
  std::set<std::string_view> knobs = {"none"};
  for (const Knob& knob : all_knobs()) knobs.insert(knob.name);
  require_matches("--dtypes", selection.dtypes, dtypes);
  require_matches("--knobs", selection.knobs, knobs);
}

std::vector<Cell> select_cells(const Selection& typed, const Catalogue& catalogue) {
  const std::vector<CallRow> calls = call_rows(catalogue);
  const Selection selection = resolved(typed, calls);
  const auto op_of = [](const Operator* row) { return operator_of_row(row->name); };
  std::vector<Cell> cells;
  for (const Rows& forms : grouped_by(rows_where(has_cells), op_of)) {
    Examples examples;
    const bool whole = selects(selection.ops, op_of(forms.front()));
    for (const Operator* row : forms) {
      if (!is_tensor_operator(*row) || !(whole || selects(selection.ops, row->name))) continue;
      for (const DType dtype : kDTypes) {
        if (selects(selection.dtypes, name_of(dtype))) add_dtype_cells(*row, dtype, examples, cells);
      }
      add_fused_cell(*row, selection, cells);
    }
    if (whole) add_knob_cells(forms, selection, examples, cells);
  }
  for (const CallRow& row : calls) add_call_cells(row, selection, cells);
  if (cells.empty()) throw InputError("no cell is selected: eager supports none of these operators in these dtypes");
  return cells;
}

}  // namespace stalemate::conformance
