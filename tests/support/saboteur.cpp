#include "tests/support/saboteur.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <utility>

#include <magic_enum/magic_enum.hpp>

#include "harness/emitter/device.hpp"
#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

constexpr Real kScale = 1.05;

template <class Number>
std::string bytes_of_number(Number number) {
  std::string bytes(sizeof number, '\0');
  std::memcpy(bytes.data(), &number, sizeof number);
  return bytes;
}

// The nearest element of the format. Integers wrap around.
std::string encoded(const ElementFormat& format, Element value) {
  const auto real = static_cast<double>(value.real());
  if (format.dtype == "complex64") return bytes_of_number(std::complex<float>(value));
  if (format.dtype == "complex128") return bytes_of_number(std::complex<double>(value));
  if (format.dtype == "float64") return bytes_of_number(real);
  if (format.dtype == "float32") return bytes_of_number(static_cast<float>(real));
  if (format.dtype == "float16") return bytes_of_number(static_cast<_Float16>(real));
  if (format.dtype == "bfloat16") {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(real));
    return bytes_of_number(static_cast<std::uint16_t>((std::isnan(real) ? bits : bits + 0x8000U) >> 16U));
  }
  if (format.dtype == "bool") return bytes_of_number(real != 0);
  return bytes_of_number(static_cast<__int128>(std::round(value.real()))).substr(0, format.width);
}

// The tensor's bytes once it is spoilt. They may be what they were.
std::string spoilt(const Elements& elements, const TensorData& eager, Spoiling spoiling, std::mt19937_64& random) {
  if (spoiling == Spoiling::dropped_write) return eager.before.empty() ? eager.bytes : eager.before;
  const std::size_t one = random() % elements.size();
  const std::size_t other = random() % elements.size();
  std::string bytes;
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const Element element = elements.at(index);
    if (spoiling == Spoiling::scaled) {
      bytes += encoded(elements.format(), element * kScale);
    } else if (spoiling == Spoiling::negated) {
      bytes += encoded(elements.format(), elements.format().dtype == "bool" ? Real{1} - element : -element);
    } else if (spoiling == Spoiling::zeroed) {
      bytes += encoded(elements.format(), 0);
    } else if (spoiling == Spoiling::one_nan && index == one && !elements.is_discrete()) {
      bytes += encoded(elements.format(), std::numeric_limits<Real>::quiet_NaN());
    } else if (spoiling == Spoiling::swapped && (index == one || index == other)) {
      bytes += elements.bytes_at(one + other - index);
    } else {
      bytes += elements.bytes_at(index);
    }
  }
  return bytes;
}

bool is_within_tolerance(const Elements& expected, std::size_t index, Element other) {
  return distance(expected.at(index), other) <= expected.format().rtol * magnitude(expected.at(index));
}

struct Victim {
  std::size_t step = 0;
  std::string path;
};

// The results, gradients and written tensors of the steps that both sides finished.
std::vector<Victim> victims_in(const CaseResult& run) {
  std::vector<Victim> victims;
  for (const StepObservation& eager : run.eager.steps) {
    const StepObservation* compiled = find_step(run.compiled, eager.step);
    if (eager.error || compiled == nullptr || compiled->error) continue;
    for (const auto& [path, leaf] : eager.values) {
      const auto* expected = std::get_if<TensorData>(&leaf);
      const TensorData* actual = tensor_at(*compiled, path);
      if (expected == nullptr || actual == nullptr || expected->bytes.empty()) continue;
      const bool is_output =
          role_of(path) == Role::result || role_of(path) == Role::gradient || !expected->before.empty();
      const bool is_alike = expected->dtype == actual->dtype && expected->shape == actual->shape;
      if (is_output && is_alike) victims.push_back({.step = eager.step, .path = path});
    }
  }
  return victims;
}

std::string outcome_at(const Judgement& judgement, const Victim& victim) {
  const StepVerdict& step = *std::ranges::find(judgement, victim.step, &StepVerdict::step);
  const auto value = std::ranges::find_if(step.values, [&](const ValueVerdict& each) {
    const auto* divergence = std::get_if<Divergence>(&each.verdict);
    return each.path == victim.path && (divergence == nullptr || divergence->property == Property::elements);
  });
  const bool has_own_verdict = value != step.values.end();
  if (has_own_verdict && std::holds_alternative<Divergence>(value->verdict)) return "diverges";
  // A step that abstains as a whole lists no values.
  const auto* abstention = std::get_if<Abstain>(has_own_verdict ? &value->verdict : &step.verdict);
  if (abstention == nullptr || (!has_own_verdict && !step.values.empty())) return "agrees";
  return std::string(magic_enum::enum_name(abstention->reason));
}

class Saboteur {
 public:
  Saboteur(Pool& pool, const Case& subject, CaseResult correct, std::uint64_t seed)
      : pool_(&pool), subject_(&subject), run_(std::move(correct)), victims_(victims_in(run_)), random_(seed) {}

  std::optional<SpoiltStep> attempt(Spoiling spoiling) {
    std::ranges::shuffle(victims_, random_);
    for (const Victim& victim : victims_) {
      if (auto step = attempt(spoiling, victim)) return step;
    }
    return std::nullopt;
  }

 private:
  std::string& compiled_bytes(const Victim& victim) {
    auto& values = std::ranges::find(run_.compiled.steps, victim.step, &StepObservation::step)->values;
    return std::get<TensorData>(values.at(victim.path)).bytes;
  }

  std::optional<SpoiltStep> attempt(Spoiling spoiling, const Victim& victim) {
    const TensorData eager = *tensor_at(*find_step(run_.eager, victim.step), victim.path);
    const std::optional<Elements> expected = Elements::of(eager);
    if (!expected || (spoiling == Spoiling::dropped_write && eager.before.empty())) return std::nullopt;
    const std::string original = compiled_bytes(victim);
    const std::string bytes = spoilt(expected->with(original), eager, spoiling, random_);

    std::vector<std::size_t> changed;
    for (std::size_t index = 0; index < expected->size(); ++index) {
      const Element now = expected->with(bytes).at(index);
      if (!is_within_tolerance(*expected, index, now) && !is_within_tolerance(expected->with(original), index, now)) {
        changed.push_back(index);
      }
    }
    if (changed.empty()) return std::nullopt;

    compiled_bytes(victim) = bytes;
    run_ = judge_again(*pool_, *subject_, std::move(run_));
    compiled_bytes(victim) = original;
    const Role role = role_of(victim.path);
    const std::optional<Elements> truth = referee_at(victim, *expected);
    const auto is_right = [&](std::size_t index) { return is_within_tolerance(*expected, index, truth->at(index)); };
    return SpoiltStep{
        .spoiling = spoiling,
        .step = victim.step,
        .path = victim.path,
        .role = std::string(role == Role::result || role == Role::gradient ? magic_enum::enum_name(role) : "state"),
        .dtype = eager.dtype,
        .is_refereed = truth && std::ranges::any_of(changed, is_right),
        .outcome = outcome_at(run_.judgement, victim)};
  }

  // It makes a run of its own, since the oracles ask for none where they see no difference.
  std::optional<Elements> referee_at(const Victim& victim, const Elements& like) {
    if (!referee_) referee_ = run_.evidence.referee;
    if (!referee_) {
      const Script script = emit_eager(*subject_, {.precision = Precision::float64}, Device(pool_->info().device));
      referee_ = pool_->run({.scripts = {script}}).observations.at(0);
    }
    const StepObservation* step = find_step(*referee_, victim.step);
    const TensorData* tensor = step == nullptr ? nullptr : tensor_at(*step, victim.path);
    const auto elements = tensor == nullptr ? std::nullopt : Elements::of(*tensor);
    return elements && elements->size() == like.size() ? elements : std::nullopt;
  }

  Pool* pool_;
  const Case* subject_;
  CaseResult run_;
  std::vector<Victim> victims_;
  std::optional<Observation> referee_;
  std::mt19937_64 random_;
};

}  // namespace

std::vector<SpoiltStep> sabotage(Pool& pool, const Case& subject, CaseResult correct, std::uint64_t seed) {
  const Divergence* divergence = main_divergence(correct.judgement);
  if (divergence != nullptr && severity_of(divergence->kind) != Severity::minor) return {};
  Saboteur saboteur(pool, subject, std::move(correct), seed);
  std::vector<SpoiltStep> steps;
  for (const Spoiling spoiling : magic_enum::enum_values<Spoiling>()) {
    if (auto step = saboteur.attempt(spoiling)) steps.push_back(*std::move(step));
  }
  return steps;
}

}  // namespace stalemate
