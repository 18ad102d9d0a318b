#include "corpus/calls/catalogue.hpp"

#include <algorithm>
#include <utility>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/storage/json.hpp"
#include "corpus/tables/settings.hpp"
#include "corpus/validation/validation.hpp"

namespace stalemate {
namespace {

// Empty for one with a dtype, a function or a size that no case can have.
std::optional<CallSample> read_sample(const Json& json) {
  try {
    auto sample = from_json<CallSample>(json);
    return find_flaw(case_of_sample(sample)) ? std::nullopt : std::optional(std::move(sample));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

const Callable* Catalogue::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(functions, name, {}, &Callable::name);
  return found == functions.end() || found->name != name ? nullptr : &*found;
}

std::vector<CallSample> samples_of(const Callable& function) {
  std::vector<CallSample> samples;
  for (const Json& each : function.samples.empty() ? Json::array() : Json::parse(function.samples)) {
    if (std::optional<CallSample> sample = read_sample(each)) samples.push_back(std::move(*sample));
  }
  return samples;
}

Catalogue parse_catalogue(std::string_view text) {
  auto catalogue = from_json<Catalogue>(Json::parse(text, nullptr, /*allow_exceptions=*/false));
  std::erase_if(catalogue.settings, [](const auto& entry) { return !find_setting(entry.first); });
  std::erase_if(catalogue.functions, [](const Callable& function) {
    const std::string& name = function.name;
    return !name.starts_with(kPatternPrefix) && !names_module_class(name) && why_not_callable(name);
  });
  std::ranges::sort(catalogue.functions, {}, &Callable::name);
  return catalogue;
}

Screening parse_screening(std::string_view text) { return from_json<Screening>(Json::parse(text)); }

Case case_of_sample(const CallSample& sample) {
  Case subject{.program = sample.program, .history = {Call{.arguments = sample.arguments}}};
  const Screening screening = sample.screening.value_or(Screening{});
  for (Statement* statement : statements_of(subject.program))
    statement->draws |= screening.draws && form_of(*statement) == Form::direct;
  if (!screening.differentiable.empty())
    subject.history.emplace_back(Backward{.results = screening.differentiable, .weighted = true});
  return subject;
}

}  // namespace stalemate
