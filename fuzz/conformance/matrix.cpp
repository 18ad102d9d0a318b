#include "fuzz/conformance/matrix.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/batches.hpp"
#include "fuzz/conformance/call_cells.hpp"

namespace stalemate::conformance {
namespace {

// What it takes for a knob to matter.
struct Recipe {
  std::vector<DType> dtypes = {DType::float32, DType::int64, DType::boolean, DType::complex64};  // The first that fits.
  bool gradients = true;  // Where the operator has any.
  bool edges = false;
  bool follows_default_dtype = false;
  bool in_context = false;
  std::vector<std::string> values;  // Empty: all of the knob's.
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

void add_fused_cell(const Operator& row, const Selector& selector, std::vector<Cell>& cells) {
  for (const DType dtype : usual_recipe().dtypes) {
    auto example = find_example(row, {.dtype = dtype, .data = {DataStyle::ordinary, DataStyle::exact}, .fused = true});
    if (!example) continue;
    if (selector.has_dtype(name_of(dtype))) {
      cells.push_back({.heading = heading_of(row, dtype, Section::fused),
                       .example = std::make_shared<const Example>(*std::move(example)),
                       .setup = &usual_recipe().setup});
    }
    return;
  }
}

void add_call_cells(const CallRow& row, const Selector& selector, std::vector<Cell>& cells) {
  if (!selector.ops().selects(names_of(row))) return;
  std::ranges::copy_if(cells_of(row), std::back_inserter(cells),
                       [&](const Cell& cell) { return selector.has_dtype(cell.heading.dtype); });
}

// Gives the cell those of the knob's values under which the reference model accepts its example. False if there is
// none.
bool add_episode(Cell& cell, const Knob& knob, const Recipe& recipe) {
  cell.episode = {.knob = std::string(knob.name), .in_context = recipe.in_context || knob.setter.empty()};
  std::vector<std::string> accepted;
  for (const KnobValue& value : knob.values | std::views::drop(1)) {
    if (!recipe.values.empty() && !std::ranges::contains(recipe.values, value.name)) continue;
    cell.episode->values = {std::string(value.name)};
    if (assemble({&cell})) accepted.emplace_back(value.name);
  }
  cell.episode->values = std::move(accepted);
  return !cell.episode->values.empty();
}

// An operator meets each knob once, in the first of its forms that the knob affects.
void add_knob_cells(const Rows& forms, const Selector& selector, Examples& examples, std::vector<Cell>& cells) {
  for (const Knob& knob : all_knobs()) {
    if (!selector.has_knob(knob.name)) continue;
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
      if (selector.has_dtype(cell.heading.dtype)) cells.push_back(std::move(cell));
      break;
    }
  }
}

}  // namespace

std::vector<Cell> select_cells(const Selection& typed, const Catalogue& catalogue) {
  const std::vector<CallRow> calls = call_rows(catalogue);
  const Selector selector(typed, calls);
  const auto op_of = [](const Operator* row) { return operator_of_row(row->name); };
  std::vector<Cell> cells;
  for (const Rows& forms : grouped_by(rows_where(has_cells), op_of)) {
    Examples examples;
    const auto is_selected = [&](const Operator* row) { return selector.ops().selects(names_of(*row)); };
    for (const Operator* row : forms) {
      if (!is_tensor_operator(*row) || !is_selected(row)) continue;
      for (const DType dtype : kDTypes) {
        if (selector.has_dtype(name_of(dtype))) add_dtype_cells(*row, dtype, examples, cells);
      }
      add_fused_cell(*row, selector, cells);
    }
    if (std::ranges::all_of(forms, is_selected) && selector.ops().selects({std::string(op_of(forms.front()))}))
      add_knob_cells(forms, selector, examples, cells);
  }
  for (const CallRow& row : calls) add_call_cells(row, selector, cells);
  if (cells.empty()) throw InputError("no cell is selected: eager supports none of these operators in these dtypes");
  return cells;
}

}  // namespace stalemate::conformance
