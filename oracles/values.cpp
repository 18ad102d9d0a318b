#include "oracles/values.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "oracles/elements.hpp"
#include "oracles/metadata.hpp"
#include "oracles/numerical.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// A nudge can push a value out of an operator's domain, so some runs may raise. With fewer left, flips go unseen.
constexpr std::size_t kEnoughNudgedRuns = kNudgedRuns / 2;

Real largest_in(const TensorData* tensor) {
  const auto elements = tensor == nullptr ? std::nullopt : Elements::of(*tensor);
  Real largest = 0;
  for (std::size_t index = 0; elements && index < elements->size(); ++index) {
    largest = std::max(largest, magnitude(elements->at(index)));
  }
  return largest;
}

// The divergence of the first kind, or else the weakest reason, or else agreement.
Verdict verdict_on_all(const std::vector<ValueVerdict>& values) {
  const Divergence* first = nullptr;
  std::optional<Abstain> weakest;
  for (const ValueVerdict& value : values) {
    if (const auto* divergence = std::get_if<Divergence>(&value.verdict)) {
      if (first == nullptr || divergence->kind < first->kind) first = divergence;
    } else if (const auto* abstention = std::get_if<Abstain>(&value.verdict)) {
      weakest = weaker_of(*abstention, weakest.value_or(*abstention));
    }
  }
  if (first != nullptr) return *first;
  return weakest ? Verdict(*weakest) : Agree{};
}

class StepComparison {
 public:
  StepComparison(const StepObservation& eager, const StepEvidence& evidence, const StepTraits& traits)
      : eager_(eager), evidence_(evidence), made_(*evidence.all), traits_(traits) {}

  void compare(const std::string& path, const Leaf* compiled) {
    Verdict verdict = judge_value(path, leaf_at(eager_, path), compiled);
    if (std::holds_alternative<Agree>(verdict) && traits_.untraced.contains(path))
      verdict = Abstain{Reason::not_compiled};
    if (!std::holds_alternative<Agree>(verdict)) step_.values.push_back({.path = path, .verdict = std::move(verdict)});
  }

  void add(std::optional<Divergence> divergence) {
    if (divergence) step_.values.push_back({.path = divergence->path, .verdict = *divergence});
  }

  StepVerdict finish() && {
    step_.verdict = verdict_on_all(step_.values);
    return std::move(step_);
  }

 private:
  Verdict judge_value(const std::string& path, const Leaf* expected, const Leaf* actual) {
    if (auto divergence = compare_metadata(path, expected, actual)) {
      const bool lacks_gradient = role_of(path) == Role::gradient && std::get_if<TensorData>(expected) == nullptr;
      const auto* gradient = std::get_if<TensorData>(actual);
      if (lacks_gradient && gradient != nullptr && is_fed_zeros(path, *gradient)) return Abstain{Reason::unspecified};
      return judge_metadata(*std::move(divergence));
    }
    const auto* python = std::get_if<PythonData>(expected);
    if (python != nullptr && (python->opaque || std::get<PythonData>(*actual).opaque)) return Abstain{Reason::opaque};
    const TensorData* eager_numbers = numbers_in(expected);
    const TensorData* compiled_numbers = numbers_in(actual);
    if (eager_numbers == nullptr || compiled_numbers == nullptr) return Agree{};
    return judge_numbers(path, *eager_numbers, *compiled_numbers, python != nullptr);
  }

  // Asks for runs that have not been made, and returns whether it had to.
  bool lacks(Rerun rerun, bool is_missing) {
    if (is_missing) step_.wanted.insert(rerun);
    return is_missing;
  }

  // Whether any run is missing that must come before a difference can be explained, or else be called wrong.
  bool lacks_first_runs() {
    const bool draws = lacks(Rerun::draw_probe, traits_.draws == Draws::unknown && !made_.draws_alike) ||
                       lacks(Rerun::reseeded, traits_.draws == Draws::other && made_.reseeded.empty());
    return lacks(Rerun::first_rounding, made_.nudged.empty()) || draws;
  }

  bool lacks_last_runs() {
    return lacks(Rerun::more_rounding, made_.nudged.size() < kNudgedRuns) ||
           lacks(Rerun::reseeded, drew_otherwise(evidence_.referee) && made_.reseeded.empty()) ||
           lacks(Rerun::reseeded_compiled, traits_.draws == Draws::other && made_.reseeded_compiled.empty());
  }

  [[nodiscard]] bool has_too_few_nudged_runs() const {
    return made_.nudged.size() >= kNudgedRuns && evidence_.nudged.size() < kEnoughNudgedRuns;
  }

  // A difference that nothing has explained stands once every run is in. With other draws, it may be a rare one that
  // no reseeded run happened to make, so the compiled side must show it again under each other seed.
  Verdict confirmed(Divergence divergence, const auto& shows_in) {
    if (lacks_last_runs() || (has_too_few_nudged_runs() && evidence_.cut_short)) return Abstain{Reason::no_evidence};
    if (traits_.draws == Draws::other && !std::ranges::all_of(evidence_.reseeded_compiled, shows_in)) {
      return Abstain{Reason::other_draws};
    }
    return divergence;
  }

  // A compiled graph has one backward for all its outputs, and feeds zeros to those that take no part. So a leaf that
  // eager never reaches gets zeros, or NaN where a run that feeds such zeros gets one.
  bool is_fed_zeros(const std::string& path, const TensorData& gradient) {
    TensorData zeros = gradient;
    std::ranges::fill(zeros.bytes, '\0');
    const NumericalVerdict compared =
        compare_elements(zeros, gradient, {.zero_fed = in_each(evidence_.zero_fed, path, zeros)});
    if (!std::holds_alternative<ElementReport>(compared.outcome)) return true;
    return lacks(Rerun::zero_fed, compared.wrong_nan && traits_.partial_backward && made_.zero_fed.empty());
  }

  Verdict judge_metadata(Divergence divergence) {
    const std::string path = divergence.path;
    // Nothing is promised of the generator after a model's call.
    if (path == kTorchGenerator && (traits_.draws == Draws::other || traits_.is_model)) {
      return Abstain{Reason::other_draws};
    }
    if (!traits_.steered_by_data) return divergence;
    if (lacks_first_runs()) return Abstain{Reason::no_evidence};
    const auto differs_alike = [&, property = divergence.property](const StepObservation* run) {
      const auto other = compare_metadata(path, leaf_at(eager_, path), leaf_at(*run, path));
      return other && other->property == property;
    };
    const bool moves_unnudged = evidence_.unnudged != nullptr && differs_alike(evidence_.unnudged);
    if ((!moves_unnudged && std::ranges::any_of(evidence_.nudged, differs_alike)) ||
        (divergence.property == Property::shape && !reshaped(path).empty())) {
      return Abstain{Reason::ill_conditioned};
    }
    if (traits_.draws == Draws::other && std::ranges::any_of(evidence_.reseeded, differs_alike)) {
      return Abstain{Reason::other_draws};
    }
    return confirmed(std::move(divergence), differs_alike);
  }

  [[nodiscard]] bool drew_otherwise(const StepObservation* run) const {
    return run != nullptr && !drew_alike(eager_, *run);
  }

  // A run in higher precision draws other random numbers than eager wherever the dtype decides how many bits a draw
  // takes. It then speaks only for a tensor that no other seed changes, and is null for the rest.
  [[nodiscard]] const StepObservation* wider(const StepObservation* run, const std::string& path) const {
    if (!drew_otherwise(run)) return run;
    const TensorData* expected = tensor_at(eager_, path);
    const auto leaves_it_alone = [&](const StepObservation* reseeded) {
      const TensorData* other = tensor_at(*reseeded, path);
      return expected != nullptr && other != nullptr && other->bytes == expected->bytes;
    };
    const bool has_all = !made_.reseeded.empty() && evidence_.reseeded.size() == made_.reseeded.size();
    return has_all && std::ranges::all_of(evidence_.reseeded, leaves_it_alone) ? run : nullptr;
  }

  // This tensor in the runs that give it another shape than eager does.
  [[nodiscard]] std::vector<const TensorData*> reshaped(const std::string& path) const {
    StepEvidence::Runs runs = evidence_.nudged;
    runs.insert(runs.end(), {wider(evidence_.referee, path), wider(evidence_.widened, path)});
    if (traits_.draws == Draws::other) runs.insert(runs.end(), evidence_.reseeded.begin(), evidence_.reseeded.end());
    const TensorData* expected = tensor_at(eager_, path);
    std::vector<const TensorData*> others;
    for (const StepObservation* run : runs) {
      const TensorData* other = run == nullptr ? nullptr : tensor_at(*run, path);
      if (expected != nullptr && other != nullptr && other->shape != expected->shape) others.push_back(other);
    }
    return others;
  }

  // A tensor, or a Python number as one. Null for anything else.
  const TensorData* numbers_in(const Leaf* leaf) {
    const auto* python = std::get_if<PythonData>(leaf);
    if (python == nullptr) return std::get_if<TensorData>(leaf);
    auto scalar = as_scalar_tensor(*python);
    return scalar ? &scalars_.emplace_back(*std::move(scalar)) : nullptr;
  }

  // Null unless the run has numbers of the same shape at this path.
  const TensorData* in_run(const StepObservation* run, const std::string& path, const TensorData& like) {
    const TensorData* tensor = run == nullptr ? nullptr : numbers_in(leaf_at(*run, path));
    return tensor != nullptr && tensor->shape == like.shape ? tensor : nullptr;
  }

  std::vector<const TensorData*> in_each(const StepEvidence::Runs& runs, const std::string& path,
                                         const TensorData& like) {
    std::vector<const TensorData*> tensors;
    for (const StepObservation* run : runs) tensors.push_back(in_run(run, path, like));
    return tensors;
  }

  References references_for(const std::string& path, const TensorData& expected) {
    References references{.referee = in_run(wider(evidence_.referee, path), path, expected),
                          .widened = in_run(wider(evidence_.widened, path), path, expected),
                          .unnudged = in_run(evidence_.unnudged, path, expected),
                          .refilled = in_run(evidence_.refilled, path, expected),
                          .nudged = in_each(evidence_.nudged, path, expected)};
    if (role_of(path) == Role::gradient) references.zero_fed = in_each(evidence_.zero_fed, path, expected);
    if (traits_.draws == Draws::other) references.reseeded = in_each(evidence_.reseeded, path, expected);
    return references;
  }

  Verdict judge_numbers(const std::string& path, const TensorData& expected, const TensorData& actual, bool is_python) {
    const Role role = role_of(path);
    const bool is_output =
        !expected.bytes.empty() && (role == Role::result || role == Role::gradient || !expected.before.empty());
    if (is_close(expected, actual)) {
      step_.compared_output |= is_output;
      return Agree{};
    }
    if (lacks_first_runs()) return Abstain{Reason::no_evidence};

    NumericalOptions options{.pools_noise = traits_.is_model, .gross_only = has_too_few_nudged_runs()};
    for (const TensorData* other : reshaped(path)) {
      options.displaced = std::max({options.displaced, largest_in(other), largest_in(&expected)});
    }
    const References references = references_for(path, expected);
    NumericalVerdict compared = compare_elements(expected, actual, references, options);
    auto* report = std::get_if<ElementReport>(&compared.outcome);
    if (report == nullptr) {
      step_.compared_output |= is_output && compared.bounded;
      const auto* abstention = std::get_if<Abstain>(&compared.outcome);
      return abstention != nullptr ? Verdict(*abstention) : Agree{};
    }
    if (lacks(Rerun::zero_fed, compared.wrong_nan && traits_.partial_backward && made_.zero_fed.empty())) {
      return Abstain{Reason::no_evidence};
    }
    Divergence divergence{.kind = kind_at(path, Property::elements),
                          .property = is_python ? Property::python_value : Property::elements,
                          .path = path,
                          .eager = report->worst.front().eager,
                          .compiled = report->worst.front().compiled};
    if (!is_python) divergence.elements = std::move(*report);
    return confirmed(std::move(divergence), [&](const StepObservation* run) {
      const TensorData* again = in_run(run, path, expected);
      return again != nullptr &&
             std::holds_alternative<ElementReport>(compare_elements(expected, *again, references, options).outcome);
    });
  }

  const StepObservation& eager_;
  const StepEvidence& evidence_;
  const Evidence& made_;
  const StepTraits& traits_;
  std::deque<TensorData> scalars_;  // Owns what `numbers_in` makes.
  StepVerdict step_;
};

}  // namespace

StepVerdict compare_values(const StepObservation& eager, const StepObservation& compiled, const StepEvidence& evidence,
                           const StepTraits& traits) {
  StepComparison comparison(eager, evidence, traits);
  for (const auto& [path, leaf] : eager.values) comparison.compare(path, leaf_at(compiled, path));
  for (const auto& [path, leaf] : compiled.values) {
    if (!eager.values.contains(path)) comparison.compare(path, &leaf);
  }
  comparison.add(compare_aliasing(eager, compiled));
  comparison.add(compare_strides(eager, compiled));
  return std::move(comparison).finish();
}

}  // namespace stalemate
