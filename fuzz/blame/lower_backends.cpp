#include "fuzz/blame/lower_backends.hpp"

#include <fmt/format.h>

#include "corpus/tables/backends.hpp"
#include "corpus/tables/codegen.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {

std::vector<Case> lower_backends(const Case& subject) {
  const CompileOptions& options = subject.options;
  std::vector<Case> cases;
  for (const Backend& backend : stock_backends()) {
    if (backend.name == route_of(options) || backend.has_kernels) break;
    cases.push_back(on_backend(subject, std::string(backend.name)));
  }
  if (asks_for_triton(options)) cases.emplace_back(subject).options = with_codegen(options, Codegen::cpp);
  if (options.path == Path::compile) return cases;

  const auto add_path = [&](Path path, bool reloaded) {
    cases.push_back(subject);
    cases.back().options.reloaded = reloaded;
    cases.back().options = on_path(cases.back().options, path);
  };
  if (delivery_of(options.path).exports && options.path != Path::exported) add_path(Path::exported, false);
  // NativeRT reads the archive that export saves.
  if (options.path == Path::nativert) add_path(Path::exported, true);
  if (uses_inductor(options)) {
    cases.push_back(on_backend(subject, std::string(backend_at(Stage::code_generation).name)));
  } else if (delivery_of(options.path).has_backend && backend_of(options.backend).name.empty()) {
    cases.push_back(on_backend(subject, options.backend));
  }
  if (options.reloaded) add_path(options.path, false);
  return cases;
}

std::optional<FailingCase> on_lower_backend(ExperimentRunner& runner, const FailingCase& failing) {
  // An error from within Inductor cannot show without it, and a run of a whole program is not cheap on any backend.
  const std::string& symptom = failing.divergence.symptom;
  const bool is_inductors = symptom.contains("_inductor/") && !symptom.contains("decomposition");
  for (Case& lower : lower_backends(failing.subject)) {
    if (is_inductors && !uses_inductor(lower.options)) continue;
    if (auto found = runner.showing(std::move(lower), failing.divergence)) return found;
  }
  return std::nullopt;
}

std::string name_of_backend(const CompileOptions& options) {
  if (options.path == Path::compile) return "backend " + options.backend;
  return fmt::format("path {}{}{}", name_of(options.path), options.strict ? ", strict" : "",
                     options.reloaded ? ", saved and loaded" : "");
}

}  // namespace stalemate
