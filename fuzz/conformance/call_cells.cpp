#include "fuzz/conformance/call_cells.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/calls/composition.hpp"
#include "fuzz/calls/sample_edits.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/data.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate::conformance {
namespace {

// The first sample of a module or an optimizer, and the first with each keyword of its constructor.
std::vector<CallSample> samples_of_class(const Callable& kind) {
  std::vector<CallSample> chosen;
  std::set<std::string> options;
  for (CallSample& sample : samples_of(kind)) {
    const Program& program = sample.program;
    const bool has_gradients = !sample.screening.value_or(Screening{}).differentiable.empty();
    if (chosen.empty()) chosen.emplace_back(sample).role = has_gradients ? SampleRole::backward : SampleRole::forward;
    sample.role = SampleRole::option;
    for (const std::string& keyword : program.slots.empty() ? program.main.body.front().keywords
                                                            : std::get<Layer>(program.slots.front().initial).keywords) {
      if (options.insert(keyword).second) chosen.emplace_back(sample).option = keyword;
    }
  }
  return chosen;
}

// Around sin(x) * y, which every transform can take.
std::vector<CallSample> samples_of_transform(const Transform& transform) {
  CallSample product{
      .program = {.main = {.name = Name(kMainFunction),
                           .body = {{.results = {"v0"}, .op = "torch.sin", .operands = {Ref{"x0"}}},
                                    {.results = {"v1"}, .op = "torch.mul", .operands = {Ref{"v0"}, Ref{"x1"}}}},
                           .results = {"v1"}}}};
  for (const Ints& shape : {Ints{3, 19}, Ints{}}) {
    add_argument(product, TensorSpec{.shape = shape,
                                     .values = fixed_values({.elements = numel(shape), .style = DataStyle::ordinary},
                                                            shape.size())});
  }
  std::vector<CallSample> samples(2, transformed(std::move(product), transform));
  samples.front().role = SampleRole::forward;
  samples.back().role = SampleRole::backward;
  std::get<TensorSpec>(samples.back().arguments.front()).requires_grad = true;
  samples.back().screening = Screening{.differentiable = {0}};
  return samples;
}

const Setup& setup_for(const Program& program) {
  static const Setup whole;
  static const Setup broken{.fullgraph = false};
  const Statement& call = program.main.body.front();
  const Transform* transform = find_transform(call.op);
  return call.op.starts_with(kOptimizerPrefix) || (transform != nullptr && transform->breaks_graph()) ? broken : whole;
}

Section section_of(const CallRow& row, SampleRole role) {
  if (role == SampleRole::option) return Section::option;
  if (role == SampleRole::backward) return Section::backward;
  return row.op.starts_with(kPatternPrefix) ? Section::fused : Section::forward;
}

}  // namespace

CallRow call_row_of(const std::string& function) {
  std::string op = function;
  if (op.starts_with("torch.")) op.erase(0, op.starts_with(kAtenPrefix) ? op.find("aten.") : op.find('.') + 1);
  const std::string family = op.substr(0, op.find('.'));
  const std::string bare = names_function(function) ? operator_of_function(function) : op.substr(op.find('.') + 1);
  return {.op = op, .family = family, .bare = boost::to_lower_copy(bare)};
}

std::vector<CallRow> call_rows(const Catalogue& catalogue) {
  std::vector<CallRow> rows;
  for (const Callable& function : catalogue.functions) {
    CallRow row = call_row_of(function.name);
    const bool is_class = row.family == "optim" || names_module_class(function.name);
    if (function.samples.empty() || !(is_class || row.family == "pattern" || row.family == "aten")) continue;
    row.samples = [&function, is_class] { return is_class ? samples_of_class(function) : samples_of(function); };
    rows.push_back(std::move(row));
  }
  for (const Transform& transform : catalogue.functions.empty() ? std::span<const Transform>() : all_transforms())
    rows.emplace_back(call_row_of(transform.name)).samples = [&transform] { return samples_of_transform(transform); };
  return rows;
}

std::vector<Cell> cells_of(const CallRow& row) {
  std::vector<Cell> cells;
  for (CallSample& sample : row.samples()) {
    if (sample.role < SampleRole::forward) continue;
    const Screening screening = sample.screening.value_or(Screening{});
    const std::vector<TensorSpec*> tensors = of_type<TensorSpec>(sample.arguments);
    const Setup& setup = setup_for(sample.program);
    const auto example = std::make_shared<const Example>(
        Example{.program = case_of_sample(sample).program,
                .calls = {sample.arguments},
                .dtype = tensors.empty() ? DType::float32 : tensors.front()->dtype,
                .differentiable = screening.differentiable,
                .stands_alone = screening.forecast != Forecast::valid || !setup.fullgraph});
    GradedCell heading{.op = row.op,
                       .family = row.family,
                       .section = section_of(row, sample.role),
                       .dtype = std::string(name_of(example->dtype)),
                       .option = sample.option};
    heading.name = sample.option.empty()
                       ? fmt::format("{}/{}/{}", row.op, heading.dtype, magic_enum::enum_name(heading.section))
                       : fmt::format("{}/{}=", row.op, sample.option);
    const Cell cell{.heading = std::move(heading), .example = example, .setup = &setup};
    if (const auto own = assemble({&cell}); own && is_valid(own->subject)) cells.push_back(cell);
  }
  return cells;
}

}  // namespace stalemate::conformance
