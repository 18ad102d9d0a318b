#include "fuzz/check/script.hpp"

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/json.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/check/survey.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/emitter/emitter.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

struct CompiledInScript {
  std::string name;
  bool is_module = false;
  CompileOptions options;  // With no backend if the script passes a function.
  std::vector<Step> history;
};

}  // namespace

std::vector<Case> cases_of_script(Pool& pool, const std::string& file, const std::optional<std::string>& backend) {
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("cannot reduce {}: {}", file, cause));
  };
  const Observation run = run_alone(pool, emit_script_survey(file), kModelTimeLimit);
  if (!std::holds_alternative<Finished>(run.ending)) throw refusal(failure_of(run.ending, /*with_trace=*/true));
  std::vector<Case> cases;
  const Json found = Json::parse(tensor_at(run.steps.at(0), "compiled")->bytes);
  for (const auto& [name, is_module, options, history] : from_json<std::vector<CompiledInScript>>(found)) {
    Case subject{.program = {.model = UserModel{.file = file, .name = name, .is_module = is_module, .is_script = true}},
                 .options = options,
                 .history = history};
    if (!backend && options.backend.empty())
      throw refusal("its backend is a function. Register that in a file of its own, and give --import and --backend");
    subject = on_backend(std::move(subject), backend.value_or(options.backend));
    if (const auto flaw = find_flaw(subject)) throw refusal(*flaw);
    cases.push_back(std::move(subject));
  }
  if (cases.empty())
    throw refusal(
        "it calls nothing that torch.compile has returned. For a file with get_inputs(), use `stalemate check`");
  return cases;
}

}  // namespace stalemate
