#include "oracles/values.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "corpus/overloaded.hpp"
#include "oracles/elements.hpp"
#include "oracles/metadata.hpp"
#include "oracles/numerical.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

bool all_elements(const TensorData& tensor, const auto& predicate) {
  const auto elements = Elements::of(tensor);
  if (!elements) return false;
  for (std::size_t index = 0; index < elements->size(); ++index) {
    if (!predicate(elements->at(index))) return false;
  }
  return true;
}

// A widened run draws other random numbers than eager wherever the dtype decides how many bits a draw takes.
bool drew_alike(const StepObservation& eager, const StepObservation& widened) {
  const std::string generator(kTorchGenerator);
  return !compare_metadata(generator, leaf_at(eager, generator), leaf_at(widened, generator));
}

// Gathers the verdicts on a step's paths into one.
class StepComparison {
 public:
  StepComparison(const StepObservation& eager, const StepEvidence& evidence, const StepTraits& traits)
      : eager_(eager), evidence_(evidence), traits_(traits) {}

  void compare(const std::string& path, const Leaf* expected, const Leaf* actual) {
    if (auto divergence = compare_metadata(path, expected, actual)) {
      if (is_materialized_gradient(path, expected, actual)) return abstain(Reason::unspecified);
      if (traits_.steered_by_data && metadata_moves(path)) return abstain(Reason::ill_conditioned);
      return traits_.steered_by_data ? suspect(*std::move(divergence)) : diverge(std::move(divergence));
    }
    const auto* python = std::get_if<PythonData>(expected);
    if (python != nullptr && python->repr == std::get<PythonData>(*actual).repr) return;
    const TensorData* eager_numbers = numbers_in(expected);
    const TensorData* compiled_numbers = numbers_in(actual);
    if (eager_numbers == nullptr || compiled_numbers == nullptr) return;
    compare_numbers(path, *eager_numbers, *compiled_numbers, python != nullptr);
  }

  void diverge(std::optional<Divergence> divergence) {
    if (divergence && (!divergence_ || divergence->kind < divergence_->kind)) divergence_ = std::move(divergence);
  }

  [[nodiscard]] Verdict verdict() const {
    const bool undecided = undecided_ && (!divergence_ || *undecided_ < divergence_->kind);
    // Once a dozen runs have failed to decide, a lesser divergence that is certain should not be lost.
    if (undecided && (!divergence_ || !evidence_.complete)) return Abstain{Reason::no_evidence};
    if (divergence_) return *divergence_;
    if (reason_) return Abstain{*reason_};
    if (has_open_output_ && !has_compared_output_) return Abstain{Reason::unspecified};
    return Agree{};
  }

 private:
  void abstain(Reason reason) { reason_ = std::min(reason, reason_.value_or(reason)); }

  // A divergence that stands only if there is enough evidence, and none of it explains it.
  void suspect(Divergence divergence) {
    if (evidence_.sufficient) return diverge(std::move(divergence));
    undecided_ = std::min(divergence.kind, undecided_.value_or(divergence.kind));
  }

  // A compiled graph has one backward for all its outputs, and feeds zeros to those that take no part. So a leaf that
  // eager never reaches gets zeros, or NaN where a zero meets an infinity.
  [[nodiscard]] static bool is_materialized_gradient(const std::string& path, const Leaf* expected,
                                                     const Leaf* actual) {
    const auto* gradient = std::get_if<TensorData>(actual);
    if (role_of(path) != Role::gradient || gradient == nullptr || std::get_if<TensorData>(expected) != nullptr) {
      return false;
    }
    return all_elements(*gradient, [](Element element) { return element == Element{} || is_nan(element); });
  }

  [[nodiscard]] bool metadata_moves(const std::string& path) const {
    const auto moves = [&](const StepObservation* run) {
      return compare_metadata(path, leaf_at(eager_, path), leaf_at(*run, path)).has_value();
    };
    const auto reshapes = [&](const StepObservation* run) {
      const TensorData* expected = tensor_at(eager_, path);
      const TensorData* widened = usable(run) ? tensor_at(*run, path) : nullptr;
      return expected != nullptr && widened != nullptr && widened->shape != expected->shape;
    };
    return std::ranges::any_of(evidence_.nudged, moves) || reshapes(evidence_.referee) || reshapes(evidence_.widened);
  }

  [[nodiscard]] bool usable(const StepObservation* widened) const {
    return widened != nullptr && drew_alike(eager_, *widened);
  }

  // A tensor, or a Python number as one. Null for anything else.
  const TensorData* numbers_in(const Leaf* leaf) {
    const auto* python = std::get_if<PythonData>(leaf);
    if (python == nullptr) return std::get_if<TensorData>(leaf);
    auto scalar = as_scalar_tensor(*python);
    return scalar ? &scalars_.emplace_back(*std::move(scalar)) : nullptr;
  }

  Witnesses witnesses_of(const std::string& path, const Ints& shape) {
    const auto in = [&](const StepObservation& run) {
      const TensorData* tensor = numbers_in(leaf_at(run, path));
      return tensor != nullptr && tensor->shape == shape ? tensor : nullptr;
    };
    Witnesses witnesses{.referee = usable(evidence_.referee) ? in(*evidence_.referee) : nullptr,
                        .widened = usable(evidence_.widened) ? in(*evidence_.widened) : nullptr};
    for (const StepObservation* run : evidence_.nudged) witnesses.nudged.push_back(in(*run));
    return witnesses;
  }

  void compare_numbers(const std::string& path, const TensorData& expected, const TensorData& compiled,
                       bool is_python) {
    const NumericalOptions options{.watch_underflow = traits_.flushes_denormals,
                                   .excuse_nan = traits_.partial_backward && role_of(path) == Role::gradient,
                                   .pools_noise = traits_.is_deep};
    const bool is_output = role_of(path) == Role::result || role_of(path) == Role::gradient;
    std::optional<TensorData> kept;
    if (evidence_.scrambled.first != nullptr) {
      kept = masked(expected, compiled, evidence_.scrambled, path);
      has_open_output_ |= !kept && is_output;
      if (!kept) return;
    }
    const TensorData& actual = kept ? *kept : compiled;
    has_compared_output_ |= is_output;
    if (is_close(expected, actual, options)) return;
    Divergence divergence{.kind = kind_at(path, Property::elements),
                          .property = is_python ? Property::python_value : Property::elements,
                          .path = path};
    if (!evidence_.fetched) return suspect(std::move(divergence));
    if (traits_.steered_by_data && metadata_moves(path)) return abstain(Reason::ill_conditioned);
    std::visit(Overloaded{[](Agree) {}, [&](Abstain abstention) { abstain(abstention.reason); },
                          [&](ElementReport report) {
                            divergence.eager = report.worst.front().eager;
                            divergence.compiled = report.worst.front().compiled;
                            if (!is_python) divergence.elements = std::move(report);
                            suspect(std::move(divergence));
                          }},
               compare_elements(expected, actual, witnesses_of(path, expected.shape), options));
  }

  const StepObservation& eager_;
  const StepEvidence& evidence_;
  const StepTraits& traits_;
  std::deque<TensorData> scalars_;  // Owns what `numbers_in` makes.
  std::optional<Divergence> divergence_;
  std::optional<Kind> undecided_;
  std::optional<Reason> reason_;
  bool has_open_output_ = false;
  bool has_compared_output_ = false;
};

}  // namespace

Verdict compare_values(const StepObservation& eager, const StepObservation& compiled, const StepEvidence& evidence,
                       const StepTraits& traits) {
  StepComparison comparison(eager, evidence, traits);
  for (const auto& [path, leaf] : eager.values) comparison.compare(path, &leaf, leaf_at(compiled, path));
  for (const auto& [path, leaf] : compiled.values) {
    if (!eager.values.contains(path)) comparison.compare(path, nullptr, &leaf);
  }
  comparison.diverge(compare_aliasing(eager, compiled));
  comparison.diverge(compare_strides(eager, compiled));
  return comparison.verdict();
}

}  // namespace stalemate
