#include "fuzz/blame/lower_backends.hpp"

#include <fmt/format.h>

#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {

std::vector<Case> rungs_below(const Case& subject) {
  const CompileOptions& options = subject.options;
  std::vector<Case> rungs;
  for (const char* backend : {"eager", "aot_eager"}) {
    if (backend == route_of(options)) break;
    rungs.push_back(on_backend(subject, backend));
  }
  if (options.path == Path::compile) return rungs;

  const auto add_path = [&](Path path, bool reloaded) {
    rungs.push_back(subject);
    rungs.back().options.reloaded = reloaded;
    rungs.back().options = on_path(rungs.back().options, path);
  };
  if (delivery_of(options.path).exports && options.path != Path::exported) add_path(Path::exported, false);
  // NativeRT reads the archive that export saves.
  if (options.path == Path::nativert) add_path(Path::exported, true);
  if (uses_inductor(options)) {
    rungs.push_back(on_backend(subject, "inductor"));
  } else if (delivery_of(options.path).has_backend && options.backend != "eager" && options.backend != "aot_eager") {
    rungs.push_back(on_backend(subject, options.backend));
  }
  if (options.reloaded) add_path(options.path, false);
  return rungs;
}

std::string name_of_rung(const CompileOptions& options) {
  if (options.path == Path::compile) return "backend " + options.backend;
  return fmt::format("path {}{}{}", name_of(options.path), options.strict ? ", strict" : "",
                     options.reloaded ? ", saved and loaded" : "");
}

}  // namespace stalemate
