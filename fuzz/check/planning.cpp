#include "fuzz/check/planning.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/run/experiments.hpp"
#include "fuzz/triage/cause.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/emitter.hpp"

namespace stalemate {
namespace {

// The float64 referee holds the weights twice over, and once more while it converts them.
constexpr std::int64_t kCopiesOfWeights = 3;

std::string size_advice(std::int64_t weight, std::int64_t memory) {
  constexpr double kGigabyte = 1e9;
  const auto gigabytes = [](std::int64_t bytes) { return static_cast<double>(bytes) / kGigabyte; };
  return fmt::format(
      "Its tensors take {:.1f} GB, and checking it takes {} times that beside its activations. This machine has {:.1f} "
      "GB. Check it with two layers and a small batch, or name one of its blocks: the compiler treats repeated layers "
      "alike.",
      gigabytes(weight), kCopiesOfWeights, gigabytes(memory));
}

// torch.compile checks its mode and options at once. Left to a history, a misspelt one would pass for a finding.
void require_accepted(Pool& pool, const CompileOptions& options) {
  if (python_inductor_keywords(options).empty()) return;
  const Script script{.parts = {fmt::format("import torch\n({})(lambda: None)\n", python_compile(options))}};
  const Observation run = run_alone(pool, script, Job{}.time_limit);
  if (const auto* error = std::get_if<RaisedError>(&run.ending))
    throw InputError(fmt::format("torch.compile refuses --mode or --option: {:.200}", error->message));
}

// For a model that fails in eager. Empty unless the same call succeeds once it is compiled.
std::string note_on_lost_check(Pool& pool, const CheckOptions& options) {
  if (options.deliveries.empty()) return "";
  Case subject{.options = options.deliveries.front(), .history = {Call{}}};
  subject.program.model = options.model;
  subject.program.model->dtype = options.dtypes.front();
  const auto first_error = [&](Script script) {
    const Observation run = run_alone(pool, std::move(script), kModelTimeLimit);
    return run.steps.empty() ? std::nullopt : std::optional(run.steps.front().error.has_value());
  };
  try {
    const Device device(pool.info().device);
    if (first_error(emit_eager(subject, {}, device)) != true ||
        first_error(emit_compiled(subject, {}, device)) != false)
      return "";
  } catch (const Abandoned&) {
    return "";
  }
  return "\nThe compiled call went through without this error, so the compiler has lost a check that eager makes.";
}

void keep_chosen(CheckPlan& plan, const std::vector<std::string>& words) {
  if (words.empty() || plan.sections.empty()) return;
  std::vector<std::string> titles;
  for (const History& history : plan.sections | std::views::join) {
    if (!std::ranges::contains(titles, history.title)) titles.push_back(history.title);
  }
  for (const std::string& word : words) {
    if (std::ranges::none_of(titles, [&](const std::string& title) { return boost::icontains(title, word); }))
      throw InputError(
          fmt::format("--histories: no title holds {:?}. This model has: {}", word, fmt::join(titles, "; ")));
  }
  for (std::vector<History>& section : plan.sections) {
    std::erase_if(section, [&](const History& history) {
      return std::ranges::none_of(words,
                                  [&](const std::string& word) { return boost::icontains(history.title, word); });
    });
  }
}

}  // namespace

CheckPlan plan_check(Pool& pool, const CheckOptions& options) {
  CheckPlan plan;
  std::vector<std::string> failures;
  std::int64_t weight = 0;
  try {
    for (const CompileOptions& delivery : options.deliveries) require_accepted(pool, delivery);
    weight = weight_of(pool, options.model);
    if (weight > options.memory / kCopiesOfWeights)
      throw InputError(
          fmt::format("{} is too large to check. {}", label_of(options.model), size_advice(weight, options.memory)));
    for (const std::optional<DType> dtype : options.dtypes) {
      UserModel model = options.model;
      model.dtype = dtype;
      const std::string in_dtype = dtype ? fmt::format(" in {}", name_of(*dtype)) : "";
      const auto found = survey(pool, model);
      if (!found) {
        failures.push_back(fmt::format("cannot check {}{}: {}", label_of(model), in_dtype, found.error()));
        plan.notes.push_back(fmt::format("Skipped{}, where eager fails: {}", in_dtype,
                                         found.error().substr(found.error().rfind('\n') + 1)));
        continue;
      }
      plan.footprint = std::max(plan.footprint, found->footprint);
      plan.checksums += found->checksum;
      if (!found->no_referee.empty()) {
        plan.notes.push_back(
            fmt::format("Judged without the float64 referee{}, since the model cannot run in float64: {}", in_dtype,
                        found->no_referee));
      }
      for (const CompileOptions& delivery : options.deliveries)
        plan.sections.push_back(design_histories(*found, delivery));
    }
  } catch (const Abandoned&) {
    plan.notes.emplace_back("The time was up before eager had run the model once in each dtype.");
  }
  if (failures.size() == options.dtypes.size()) {
    const std::string& first = failures.front();
    const bool lacks_memory =
        first.contains("out of memory") || first.contains("SIGKILL") || first.contains("allocate memory");
    throw InputError(first +
                     (lacks_memory ? "\n" + size_advice(weight, options.memory) : note_on_lost_check(pool, options)));
  }
  keep_chosen(plan, options.histories);
  return plan;
}

}  // namespace stalemate
