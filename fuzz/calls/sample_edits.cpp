#include "fuzz/calls/sample_edits.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/generation/data.hpp"
#include "fuzz/generation/swarm_config.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

constexpr DTypeSet kInexactTypes = kFloats | kComplex;

DType draw_any_dtype(Rng& rng) {
  using enum DType;
  return rng.weighted<DType>({{4, float16},
                              {3, bfloat16},
                              {3, float64},
                              {1, float32},
                              {5, complex64},
                              {1, complex128},
                              {3, int64},
                              {2, int32},
                              {2, uint8},
                              {1, int8},
                              {0.5, int16},
                              {2, boolean},
                              {0.3, uint16},
                              {0.3, uint32},
                              {0.3, uint64},
                              {0.6, float8_e4m3fn},
                              {0.3, float8_e5m2}});
}

void set_dtype(TensorSpec& tensor, DType dtype) {
  tensor.dtype = dtype;
  tensor.requires_grad = tensor.requires_grad && kInexactTypes.contains(dtype);
  tensor.layout = Layout::contiguous;
}

class SampleEditor {
 public:
  SampleEditor(CallSample& sample, const Catalogue& catalogue, Rng& rng)
      : sample_(sample),
        catalogue_(catalogue),
        rng_(rng),
        call_(rng.pick(sample.program.main.body)),
        tensors_(of_type<TensorSpec>(sample.arguments)) {}

  // An operator that trusts its operands would read out of bounds if one of its sizes or indices changed alone.
  void edit() {
    const double tensors = tensors_.empty() ? 0 : 1;
    const double checked = trusts_its_operands(call_.op) ? 0 : 1;
    const double reshapes = call_.op.contains("backward") ? 0 : tensors;
    const double several = tensors_.size() > 1 ? 1 : 0;
    const double statements = sample_.program.main.body.size() > 1 ? 1 : 0;
    (this->*rng_.weighted<void (SampleEditor::*)()>(
                {{6 * tensors, &SampleEditor::change_dtypes},
                 {4 * several, &SampleEditor::mix_dtypes},
                 {2 * tensors, &SampleEditor::change_layout},
                 {3 * tensors, &SampleEditor::change_data},
                 {1.5 * tensors * checked, &SampleEditor::change_size},
                 {reshapes, &SampleEditor::change_ranks},
                 {3 * several * checked, &SampleEditor::broadcast},
                 {6, &SampleEditor::set_parameter},
                 {2 * checked, &SampleEditor::change_literal},
                 {call_.op.starts_with("torch.ops.") ? 0 : 1.5 * checked, &SampleEditor::swap_number_and_tensor},
                 {4 * statements, &SampleEditor::return_intermediate}}))();
  }

 private:
  // The tensors that share the first one's dtype are its data. The others are indices or masks.
  std::vector<TensorSpec*> data_tensors() {
    const DType first = tensors_.front()->dtype;
    return tensors_ | std::views::filter([&](const TensorSpec* each) { return each->dtype == first; }) |
           std::ranges::to<std::vector>();
  }

  void change_dtypes() {
    const DType dtype = draw_any_dtype(rng_);
    for (TensorSpec* tensor : data_tensors()) set_dtype(*tensor, dtype);
  }

  void mix_dtypes() {
    TensorSpec& tensor = *rng_.pick(tensors_);
    if (!trusts_its_operands(call_.op) || kInexactTypes.contains(tensor.dtype)) set_dtype(tensor, draw_any_dtype(rng_));
  }

  void change_layout() {
    TensorSpec& tensor = *rng_.pick(tensors_);
    const std::vector<Layout> layouts = layouts_for(tensor);
    tensor.layout = rng_.pick(layouts);
  }

  // Tiny and huge values are those whose squares leave the range of float32.
  void change_data() {
    const auto style = rng_.one_of({DataStyle::exact, DataStyle::edges, DataStyle::edges, DataStyle::ordinary});
    const double scale = style == DataStyle::ordinary ? rng_.one_of({1e-28, 1e-28, 1e25, 1e-6, 100.0}) : 1;
    for (TensorSpec* tensor : data_tensors()) {
      const bool is_float = kFloats.contains(tensor->dtype);
      if (!is_float && (trusts_its_operands(call_.op) || !kAnyDType.contains(tensor->dtype))) continue;
      tensor->values = draw_values(rng_, {.dtype = tensor->dtype, .elements = numel(tensor->shape), .style = style});
      for (double* value : of_type<double>(tensor->values)) *value *= is_float ? scale : 1;
    }
  }

  // In every tensor that has that size.
  void change_size() {
    const Ints shape = rng_.pick(tensors_)->shape;
    if (shape.empty()) return;
    const std::int64_t before = rng_.pick(shape);
    const auto after = rng_.one_of<std::int64_t>({0, 0, 0, 1, before + 1, 17, 37});
    for (TensorSpec* tensor : tensors_) {
      std::ranges::replace(tensor->shape, before, after);
      if (after == 0) tensor->layout = Layout::contiguous;
    }
  }

  void change_ranks() {
    const std::size_t rank = tensors_.front()->shape.size();
    const bool grows = rng_.chance(0.3);
    const bool at_front = rng_.chance(0.6);
    for (TensorSpec* tensor : tensors_) {
      if (tensor->shape.size() != rank) continue;
      tensor->layout = Layout::contiguous;
      if (grows) tensor->shape.insert(tensor->shape.begin(), 2);
      if (!grows && rank > 0) erase_at(tensor->shape, at_front ? 0 : rank - 1);
    }
  }

  // One tensor gets a shape that broadcasts to the one it had, or from it.
  void broadcast() {
    TensorSpec& tensor = *rng_.pick(tensors_);
    Ints& shape = tensor.shape;
    tensor.layout = Layout::contiguous;
    const auto way = shape.empty() ? 0 : rng_.between(0, 4);
    if (way == 0) shape.insert(shape.begin(), rng_.between(1, 2));
    if (way == 1) rng_.pick(shape) = 1;
    if (way == 2) erase_at(shape, 0);
    if (way == 3) shape.pop_back();
    if (way == 4) shape.clear();
  }

  // Of a module, this changes what it is built from.
  void set_parameter() {
    if (call_.op != kModuleCall) return set_parameter_of(call_);
    auto& layer = std::get<Layer>(sample_.program.slots.front().initial);
    Statement constructor{.op = layer.type, .operands = layer.operands, .keywords = layer.keywords};
    set_parameter_of(constructor);
    layer = {.type = layer.type, .operands = constructor.operands, .keywords = constructor.keywords};
  }

  void set_parameter_of(Statement& call) {
    const Callable* function = catalogue_.find(call.op);
    if (function == nullptr || function->parameters.empty()) return;
    const std::size_t positional = call.operands.size() - call.keywords.size();
    const bool has_own_operands = call.op.starts_with(kOptimizerPrefix);
    const auto weight = [&](const Parameter& each) {
      const bool is_size = each.kind.starts_with("int") || each.kind.starts_with("tensor");
      if (each.kind.empty() || each.kind == "tensors" || (is_size && trusts_its_operands(call.op))) return 0.0;
      return each.optional ? 3.0 : static_cast<double>(each.kind != "tensor");
    };
    const std::size_t index =
        rng_.weighted(function->parameters | std::views::transform(weight) | std::ranges::to<std::vector>());
    if (index == function->parameters.size()) return;
    const Parameter& parameter = function->parameters[index];
    const std::optional<Operand> value = draw_value(parameter);
    if (!value) return;
    const auto named = std::ranges::find(call.keywords, parameter.name);
    if (named != call.keywords.end()) {
      call.operands[positional + (named - call.keywords.begin())] = *value;
    } else if (index < positional && !has_own_operands) {
      call.operands[index] = *value;
    } else if (index == positional && !has_own_operands && !parameter.keyword_only && rng_.chance(0.5)) {
      call.operands.insert(call.operands.begin() + static_cast<std::ptrdiff_t>(index), *value);
    } else {
      call.keywords.push_back(parameter.name);
      call.operands.push_back(*value);
    }
  }

  std::optional<Operand> draw_value(const Parameter& parameter) {
    if (parameter.nullable && rng_.chance(0.1)) return None{};
    if (parameter.kind != "tensor") return draw_choice(parameter, catalogue_, rng_);
    if (tensors_.empty()) return std::nullopt;
    const TensorSpec first = *tensors_.front();
    const Ints shape = first.shape.empty() || rng_.chance(0.3) ? first.shape : Ints{rng_.pick(first.shape)};
    return add_argument(sample_,
                        draw_tensor(rng_, kAnyDType.contains(first.dtype) ? first.dtype : DType::float32, shape));
  }

  void change_literal() {
    if (call_.operands.empty()) return;
    Operand& operand = rng_.pick(call_.operands);
    auto* sizes = std::get_if<Ints>(&operand);
    std::int64_t* whole =
        sizes != nullptr && !sizes->empty() ? &rng_.pick(*sizes) : std::get_if<std::int64_t>(&operand);
    if (whole != nullptr && std::abs(*whole) < 1000)
      *whole = rng_.one_of<std::int64_t>({*whole + 1, *whole - 1, -*whole, 0});
    if (auto* real = std::get_if<double>(&operand)) *real = rng_.one_of({-*real, 0.0, *real * 2, 1.0});
    if (auto* flag = std::get_if<bool>(&operand)) *flag = !*flag;
  }

  void swap_number_and_tensor() {
    const std::size_t first = call_.op.starts_with(kMethodPrefix) || call_.op == kModuleCall ? 1 : 0;
    if (call_.operands.size() <= first) return;
    Operand& operand = call_.operands[rng_.between(static_cast<std::int64_t>(first), std::ssize(call_.operands) - 1)];
    if (is_number(operand)) {
      const auto* whole = std::get_if<std::int64_t>(&operand);
      const auto* real = std::get_if<double>(&operand);
      const Number value = real != nullptr ? Number(*real) : Number(whole != nullptr ? *whole : 1);
      const DType own = real != nullptr ? DType::float32 : DType::int64;
      operand = add_argument(
          sample_, TensorSpec{.dtype = rng_.chance(0.4) ? own : draw_any_dtype(rng_), .values = {value, 2.0}});
    } else if (std::holds_alternative<Ref>(operand) && tensors_.size() > 1) {
      operand = draw_choice({.kind = "number"}, catalogue_, rng_).value_or(operand);
    }
  }

  // A second user, which a pattern must not erase.
  void return_intermediate() {
    std::vector<Name>& results = sample_.program.main.results;
    if (!call_.results.empty() && !std::ranges::contains(results, call_.results.front()))
      results.push_back(call_.results.front());
  }

  CallSample& sample_;
  const Catalogue& catalogue_;
  Rng& rng_;
  Statement& call_;
  std::vector<TensorSpec*> tensors_;
};

TensorSpec guess_tensor(const Parameter& parameter, const Ints& shape, DType dtype, Rng& rng) {
  const std::string& name = parameter.name;
  if (name.contains("mask") || name.contains("condition")) return draw_tensor(rng, DType::boolean, shape);
  if (name.starts_with("ind") || name.contains("offsets") || name.contains("lengths"))
    return {.dtype = DType::int64, .shape = shape, .values = {std::int64_t{0}, std::int64_t{1}}};
  return draw_tensor(rng, dtype, shape);
}

}  // namespace

void edit_sample(CallSample& sample, const Catalogue& catalogue, Rng& rng) {
  SampleEditor(sample, catalogue, rng).edit();
  sample.screening.reset();
}

void cast_into(CallSample& sample, DTypeSet dtypes, Rng& rng) {
  const std::vector<TensorSpec*> tensors = of_type<TensorSpec>(sample.arguments);
  if (tensors.empty() || dtypes.contains(tensors.front()->dtype)) return;
  const DType before = tensors.front()->dtype;
  const DType after = draw_dtype(rng, dtypes);
  for (TensorSpec* tensor : tensors) {
    if (tensor->dtype == before) set_dtype(*tensor, after);
  }
}

void require_gradients_of(CallSample& sample) {
  for (TensorSpec* tensor : of_type<TensorSpec>(sample.arguments))
    tensor->requires_grad = kInexactTypes.contains(tensor->dtype);
}

Ref add_argument(CallSample& sample, Argument argument) {
  sample.arguments.push_back(std::move(argument));
  std::vector<Name>& parameters = sample.program.main.parameters;
  return {parameters.emplace_back(fmt::format("x{}", parameters.size()))};
}

TensorSpec draw_tensor(Rng& rng, DType dtype, Ints shape) {
  std::vector<Number> values =
      draw_values(rng, {.dtype = dtype, .elements = numel(shape), .style = DataStyle::ordinary});
  return {.dtype = dtype, .shape = std::move(shape), .values = std::move(values)};
}

std::optional<Operand> draw_choice(const Parameter& parameter, const Catalogue& catalogue, Rng& rng) {
  const auto choices = catalogue.choices.find(parameter.kind);
  if (choices == catalogue.choices.end() || choices->second.empty()) return std::nullopt;
  return rng.pick(choices->second);
}

CallSample guess_sample(const Callable& function, const Catalogue& catalogue, Rng& rng) {
  CallSample sample{.program = {.main = {.name = Name(kMainFunction), .results = {"v0"}}}};
  const bool is_public = !function.public_name.empty() && rng.chance(0.7);
  Statement call{.results = {"v0"}, .op = is_public ? function.public_name : function.name};
  const Ints shape(rng.one_of({1, 2, 2, 3, 4}), rng.between(2, 4));
  const DType dtype = rng.chance(0.8) ? DType::float32 : rng.one_of({DType::int64, DType::complex64});
  const auto tensor = [&](const Parameter& parameter) {
    return add_argument(sample, guess_tensor(parameter, shape, dtype, rng));
  };
  for (const Parameter& parameter : function.parameters) {
    if (parameter.optional) continue;
    Operand value = draw_choice(parameter, catalogue, rng).value_or(None{});
    if (parameter.kind == "ints" && rng.chance(0.3)) value = shape;
    if (parameter.kind == "int" && parameter.name.contains("dim")) value = rng.between(0, std::ssize(shape) - 1);
    if (parameter.kind == "tensor") value = tensor(parameter);
    if (parameter.kind == "tensors") value = Refs{tensor(parameter), tensor(parameter)};
    call.operands.push_back(std::move(value));
    if (parameter.keyword_only) call.keywords.push_back(parameter.name);
  }
  sample.program.main.body = {std::move(call)};
  return sample;
}

}  // namespace stalemate
