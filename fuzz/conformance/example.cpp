#include "fuzz/conformance/example.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/tensors.hpp"
#include "fuzz/conformance/data.hpp"
#include "fuzz/generation/rng.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate::conformance {
namespace {

// The first attempts make each of the rule's likelier choices, which gives the operator as people usually call it.
constexpr int kUsualAttempts = 6;
// Until then, shapes are the standard ones.
constexpr int kStandardAttempts = 24;
constexpr int kAttempts = 64;

using Shapes = std::array<Ints, 6>;  // By rank.

// The last size is longer than a vector and no multiple of one, so that a loop has both a body and a tail.
const Shapes kShapesWithTails = {{{}, {37}, {9, 37}, {2, 4, 19}, {2, 4, 6, 18}, {2, 2, 4, 5, 6}}};
// A tail is generated and compiled once more, and the forward cells have tested tails.
const Shapes kShapesForGradients = {{{}, {32}, {8, 32}, {2, 8, 16}, {2, 4, 8, 16}, {2, 2, 4, 4, 8}}};

// Answers a rule's questions the same way on every run, and makes a new argument for each tensor.
class FixedChooser final : public Chooser {
 public:
  FixedChooser(const Operator& row, const ExampleRequest& request, int attempt)
      : rng_(rc::Random(seed_of(row) + attempt)),
        dtype_(request.dtype),
        shapes_(request.gradients ? &kShapesForGradients : &kShapesWithTails),
        attempt_(attempt) {}

  std::int64_t integer(std::int64_t low, std::int64_t high) override { return rng_.between(low, high); }
  bool chance(double probability) override {
    return attempt_ < kUsualAttempts ? probability >= 0.5 : rng_.chance(probability);
  }

  Chosen tensor(const Wanted& wanted) override {
    TensorSpec spec{.dtype = wanted.dtypes.contains(dtype_) ? dtype_ : other_dtype(wanted.dtypes)};
    const std::optional<Ints>& given = wanted.shape ? wanted.shape : wanted.broadcasts_with;
    spec.shape = given ? *given : shape(wanted.min_rank, wanted.max_rank);
    needs_.push_back(
        {.dtype = spec.dtype, .elements = numel(spec.shape), .domain = wanted.domain, .bound = wanted.bound});
    spec.values = fixed_values(needs_.back(), tensors_.size());
    tensors_.push_back(std::move(spec));
    return {.ref = {fmt::format("x{}", tensors_.size() - 1)}, .tensor = tensor_of(tensors_.back())};
  }

  // They rise, so that a lower and an upper limit come in order.
  Operand scalar(DType like, Domain domain) override {
    const std::int64_t earlier = scalars_++;
    if (like == DType::boolean) return true;
    if (kIntegers.contains(like)) return domain == Domain::unit ? 1 : 3 + earlier;
    return domain == Domain::unit ? 0.25 : 0.75 + static_cast<double>(earlier);
  }

  Ref state(const std::function<bool(const Value&)>& /*fits*/, const Argument& initial) override {
    const Place place = std::holds_alternative<Layer>(initial) ? Place::submodule : Place::global;
    slots_.push_back({.name = fmt::format("s{}", slots_.size()), .place = place, .initial = initial});
    return {slots_.back().name};
  }

  std::int64_t size() override { return rng_.one_of<std::int64_t>({4, 6, 8}); }

  Ints shape(int min_rank, int max_rank) override {
    if (attempt_ < kStandardAttempts) return shapes_->at(std::clamp(2, min_rank, max_rank));
    Ints sizes(rng_.between(min_rank, max_rank));
    for (std::int64_t& each : sizes) each = rng_.between(2, 6);
    return sizes;
  }

  // A factory makes the cell's dtype. An operator that already has a tensor of it converts to another.
  DType dtype(DTypeSet among) override {
    return tensors_.empty() && among.contains(dtype_) ? dtype_ : other_dtype(among);
  }

  [[nodiscard]] const std::vector<TensorSpec>& tensors() const { return tensors_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }

  // The tensors of `arguments` with the elements of this style.
  [[nodiscard]] std::vector<Argument> filled(std::vector<Argument> arguments, DataStyle style) const {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      DataRequest need = needs_[index];
      need.style = style;
      std::get<TensorSpec>(arguments[index]).values = fixed_values(need, index);
    }
    return arguments;
  }

 private:
  // From the name, so that a new row leaves the others as they are. Every dtype gets the same options.
  static std::uint64_t seed_of(const Operator& row) {
    boost::crc_32_type checksum;
    checksum.process_bytes(row.name.data(), row.name.size());
    return checksum.checksum();
  }

  [[nodiscard]] DType other_dtype(DTypeSet among) const {
    for (const DType usual : {DType::float32, DType::float64, DType::int64, DType::complex64}) {
      if (usual != dtype_ && among.contains(usual)) return usual;
    }
    const auto first = std::ranges::find_if(kDTypes, [&](DType each) { return among.contains(each); });
    return first == kDTypes.end() ? dtype_ : *first;
  }

  Rng rng_;
  DType dtype_;
  const Shapes* shapes_;
  int attempt_;
  std::int64_t scalars_ = 0;
  std::vector<TensorSpec> tensors_;
  std::vector<DataRequest> needs_;  // One for each tensor.
  std::vector<Slot> slots_;
};

// The tensor that a call returns, if the reference model accepts the call and, where that is asked, its backward pass.
std::optional<Tensor> result_of(const Program& program, const std::vector<Argument>& arguments, bool backward = false) {
  Case subject{.program = program, .history = {Call{.arguments = arguments}}};
  if (backward) subject.history.emplace_back(Backward{.results = {0}});
  const auto prediction = predict(subject);
  if (!prediction || prediction->front().raises) return std::nullopt;
  const auto* tensor = std::get_if<Tensor>(&prediction->front().results.front());
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

// Adds a statement, and makes its value the function's result.
Ref append(Function& main, std::string_view op, std::vector<Operand> operands) {
  main.results = {fmt::format("v{}", main.body.size())};
  main.body.push_back({.results = main.results, .op = std::string(op), .operands = std::move(operands)});
  return {main.results.front()};
}

// Negating twice keeps each value within what the operator accepts, and no compiler takes it for a copy.
void compute_operands(Function& main, std::vector<Operand>& operands, const std::vector<TensorSpec>& tensors) {
  Statement reader{.operands = std::move(operands)};
  for (Name* name : reads_of(reader)) {
    const auto index = static_cast<std::size_t>(std::ranges::find(main.parameters, *name) - main.parameters.begin());
    if (index < tensors.size() && tensors[index].dtype == tensors.front().dtype &&
        tensors[index].dtype != DType::boolean)
      *name = append(main, "neg", {append(main, "neg", {Ref{*name}})}).name;
  }
  operands = std::move(reader.operands);
}

// A pointwise operator and a reduction. The dimension that is left keeps one wrong element from drowning in the rest.
void read_result(Function& main, const Tensor& result) {
  const Ref scaled = append(main, "mul.scalar", {Ref{main.results.front()}, std::int64_t{3}});
  if (result.shape.size() > 1) append(main, "sum", {scaled, Ints{0}, false, None{}});
}

Function function_around(const Operator& row, std::vector<Operand> operands, const std::vector<TensorSpec>& tensors,
                         const ExampleRequest& request) {
  Function main{.name = Name(kMainFunction)};
  while (main.parameters.size() < tensors.size()) main.parameters.push_back(fmt::format("x{}", main.parameters.size()));
  if (request.fused) compute_operands(main, operands, tensors);
  // Autograd forbids a write to a leaf.
  if (row.writes && request.gradients) operands.front() = append(main, "clone", {operands.front()});
  append(main, row.name, operands);
  if (row.statement) main.results = {std::get<Ref>(operands.front()).name};
  return main;
}

// False if no gradient can flow. A backward pass starts from real numbers, so a complex result is taken apart.
bool require_gradients(Program& program, std::vector<Argument>& arguments, DType result) {
  if (kComplex.contains(result)) append(program.main, "view_as_real", {Ref{program.main.results.front()}});
  for (Argument& argument : arguments) {
    auto& tensor = std::get<TensorSpec>(argument);
    tensor.requires_grad = (kFloats | kComplex).contains(tensor.dtype);
    tensor.requires_grad = tensor.requires_grad && result_of(program, arguments).has_value();
  }
  return result_of(program, arguments, /*backward=*/true).has_value();
}

bool follows_default_dtype(const Program& program, const std::vector<Argument>& arguments, DType usual) {
  const auto prediction =
      predict({.program = program, .history = {SetKnob{"default_dtype", "float64"}, Call{.arguments = arguments}}});
  return prediction && std::get<Tensor>(prediction->front().results.front()).dtype != usual;
}

std::optional<Example> attempt_example(const Operator& row, const ExampleRequest& request, int attempt) {
  FixedChooser chooser(row, request, attempt);
  std::vector<Operand> operands = row.rule.propose(chooser);
  const std::vector<TensorSpec>& tensors = chooser.tensors();
  if (!tensors.empty() && tensors.front().dtype != request.dtype) return std::nullopt;
  if (row.writes && !std::holds_alternative<Ref>(operands.front())) return std::nullopt;

  Program program{.slots = chooser.slots(), .main = function_around(row, std::move(operands), tensors, request)};
  std::vector<Argument> arguments = chooser.filled({tensors.begin(), tensors.end()}, request.data.front());
  const std::optional<Tensor> result = result_of(program, arguments);
  if (!result || numel(result->shape) == 0 || (tensors.empty() && result->dtype != request.dtype)) return std::nullopt;
  if (request.follows_default_dtype && !follows_default_dtype(program, arguments, result->dtype)) return std::nullopt;
  if (request.gradients && !require_gradients(program, arguments, result->dtype)) return std::nullopt;
  if (request.fused) read_result(program.main, *result);
  if (request.fused && !result_of(program, arguments)) return std::nullopt;

  Example example{.program = std::move(program), .dtype = request.dtype};
  for (const DataStyle style : request.data) {
    const std::vector<Argument> styled = chooser.filled(arguments, style);
    example.calls.push_back(result_of(example.program, styled, request.gradients) ? styled : arguments);
  }
  return example;
}

}  // namespace

std::optional<Example> find_example(const Operator& row, const ExampleRequest& request) {
  if (request.gradients && (!row.differentiable || !(kFloats | kComplex).contains(request.dtype))) return std::nullopt;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (auto example = attempt_example(row, request, attempt)) return example;
  }
  return std::nullopt;
}

}  // namespace stalemate::conformance
