#include "fuzz/locate/module_search.hpp"

#include <span>
#include <vector>

#include <fmt/format.h>

#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/reduce/slice.hpp"
#include "harness/emitter/user_model.hpp"

namespace stalemate {

bool is_within(const Recording& recording, std::string module, const std::string& outer) {
  while (module != outer && recording.callers.contains(module)) module = recording.callers.at(module);
  return module == outer;
}

std::string smallest_wrong_module(ExperimentRunner& runner, const FailingCase& failing, const Recording& recording,
                                  const std::function<bool()>& may_go_on) {
  const std::string root = recording.callers.contains("model") ? "model" : "";
  const auto children_of = [&](const std::string& parent) {
    std::vector<std::string> children;
    for (const auto& [module, caller] : recording.callers) {
      if (caller == parent) children.push_back(module);
    }
    return children;
  };
  if (children_of(root).empty() || !may_go_on()) return "";
  FailingCase cheapest{truncated(failing), failing.divergence};
  cheapest = on_lower_backend(runner, cheapest).value_or(cheapest);
  if (cheapest.subject.options.path != Path::compile) return "";

  const auto go_wrong = [&](std::span<const std::string> modules) {
    const std::string compiling = fmt::format(
        "fn = model\nfor module in map(reached(model).get, {}):\n    module.forward = compile(module.forward)",
        python_texts(modules));
    const Experiment experiment{.subject = cheapest.subject, .variant = {.after_start = compiling}};
    return !modules.empty() && may_go_on() &&
           find_symptom(runner.run(experiment).judgement, cheapest.divergence) != nullptr;
  };
  for (std::string wrong = root;;) {
    const std::vector<std::string> children = children_of(wrong);
    std::span<const std::string> left = children;
    while (left.size() > 1)
      left = go_wrong(left.first(left.size() / 2)) ? left.first(left.size() / 2) : left.subspan(left.size() / 2);
    if (!go_wrong(left)) return wrong == root ? "" : wrong;
    wrong = left.front();
  }
}

}  // namespace stalemate
