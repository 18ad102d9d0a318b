#include "harness/emitter/user_model.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/overloaded.hpp"
#include "corpus/storage/embedded.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// In single quotes, since a path has its keys in double ones.
std::string python_path(const InputPath& path) {
  return fmt::format("'{}'", replace_all(replace_all(path, "\\", "\\\\"), "'", "\\'"));
}

// An argument of `inputs`.
std::string python_variation(const Variation& variation) {
  const auto keyword = [](std::string_view name, std::optional<std::int64_t> value) {
    return value ? fmt::format(", {}={}", name, *value) : "";
  };
  return std::visit(
      Overloaded{
          [](const Redraw& redraw) { return fmt::format("seed={}", redraw.seed); },
          [](const Refill&) { return std::string("refilled()"); },
          [&](const Resize& resize) {
            return fmt::format("resized({}, {}{})", resize.size, resize.to, keyword("dim", resize.dim));
          },
          [](const Relayout& relayout) { return fmt::format("{}()", magic_enum::enum_name(relayout.layout)); },
          [](const Replace& replace) {
            return fmt::format("replaced({}, {})", python_path(replace.input), python_scalar(replace.value));
          },
          [&](const Share& share) {
            return fmt::format("shared({}, {}{})", python_path(share.input), python_path(share.other),
                               keyword("shift", share.shift));
          },
          [](const RequireGrad& require) {
            return fmt::format("requiring_grad({})", require.input.empty() ? "" : python_path(require.input));
          },
          [](const ScriptCall& call) { return fmt::format("script_call(file, {})", call.number); },
      },
      variation);
}

// What the model and its inputs are converted to, in turn.
std::vector<std::string> conversions(const UserModel& model, const Style& style) {
  std::vector<std::string> targets;
  if (style.moved) targets.push_back(fmt::format("torch.device({})", style.device.name()));
  if (model.dtype) targets.push_back(python_dtype(*model.dtype));
  if (style.precision == Precision::float64) targets.emplace_back("torch.float64");
  if (style.precision == Precision::float32 && model.dtype != DType::float64) targets.emplace_back("torch.float32");
  return targets;
}

struct Definition {
  std::string_view name;
  std::string_view text;
  bool needed = false;
};

std::vector<Definition> scaffold_definitions() {
  constexpr std::string_view kGap = "\n\n\n";
  constexpr std::string_view kKeyword = "def ";
  std::vector<Definition> definitions;
  for (const EmbeddedFile& file : worker_files()) {
    if (!std::ranges::contains(std::array{"opening.py", "scaffold.py", "describing.py"}, file.name)) continue;
    for (const auto piece : file.text | std::views::split(kGap)) {
      const std::string_view text(piece);
      if (!text.starts_with(kKeyword)) continue;
      definitions.push_back({.name = text.substr(kKeyword.size(), text.find('(') - kKeyword.size()), .text = text});
    }
  }
  return definitions;
}

// Where the next way in angle brackets begins, which is not inside a key's quotes.
std::size_t find_unspelled_way(std::string_view path) {
  bool quoted = false;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (path[at] == '\\') {
      ++at;
    } else if (path[at] == '"') {
      quoted = !quoted;
    } else if (path[at] == '<' && !quoted) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::string python_texts(std::span<const std::string> texts) {
  const auto quoted = [](const std::string& text) { return python_text(text); };
  return fmt::format("[{}]", fmt::join(texts | std::views::transform(quoted), ", "));
}

std::string python_model_start(const UserModel& model, const Style& style) {
  Source out;
  out.add(fmt::format("seed_all(0)\nfile = {}", model.is_script ? "run_script(load_file)" : "load_file()"));
  out.add(fmt::format(R"(model = build(file, "{}"))", model.name));
  std::string converters;
  for (const std::string& target : conversions(model, style)) {
    out.add(fmt::format("convert_model(model, {})", target));
    converters += fmt::format(", converted({})", target);
  }
  if (!model.optimizer.empty()) out.add(fmt::format("model = training_step(model, {})", python_text(model.optimizer)));
  if (style.compiled && !model.left_out.empty())
    out.add(fmt::format("leave_out(model, {})", python_texts(model.left_out)));
  out.add(fmt::format("inputs = inputs_of(file{})", converters));
  if (style.precision == Precision::float64) out.add("torch.set_default_dtype(torch.float64)");
  return out.text();
}

std::string python_model_inputs(const Call& call) {
  std::vector<std::string> arguments;
  std::string seed;
  for (const Variation& variation : call.variations) {
    (std::holds_alternative<Redraw>(variation) ? seed : arguments.emplace_back()) = python_variation(variation);
  }
  if (!seed.empty()) arguments.push_back(seed);
  return fmt::format("args, kwargs = inputs({})\n", fmt::join(arguments, ", "));
}

std::string python_model_change(ModuleChange change) {
  switch (change) {
    case ModuleChange::train:
    case ModuleChange::eval:
      return fmt::format("for module in modules_of(model):\n    module.{}()", magic_enum::enum_name(change));
    case ModuleChange::freeze:
    case ModuleChange::unfreeze:
      return fmt::format("for parameter in parameters_of(model):\n    parameter.requires_grad_({})",
                         change == ModuleChange::freeze ? "False" : "True");
    case ModuleChange::update:
      return "for parameter in parameters_of(model):\n    parameter.detach().mul_(0.5)";
    default:
      std::unreachable();
  }
}

std::string python_model_path(std::string_view path) {
  constexpr std::string_view kGradient = "grad.";
  constexpr std::string_view kState = "state";
  bool awaits_gradient = path.starts_with(kGradient);
  if (awaits_gradient) path.remove_prefix(kGradient.size());
  std::string expression;
  if (path.starts_with(kState)) {
    expression = "reached(model)";
    path.remove_prefix(kState.size());
  }
  for (std::size_t at = 0; (at = find_unspelled_way(path)) != std::string_view::npos;) {
    const std::string_view way = path.substr(at, path.find('>', at) + 1 - at);
    expression += path.substr(0, at);
    // The ways into a tensor begin with a dot. Those of a gradient's path lead into the gradient.
    if (way.starts_with("<.") && std::exchange(awaits_gradient, false)) expression += ".grad";
    expression = fmt::format("opened({})[{}]", expression, python_text(way));
    path.remove_prefix(at + way.size());
  }
  return fmt::format("{}{}{}", expression, path, awaits_gradient ? ".grad" : "");
}

std::string python_hosting(const UserModel& model) {
  return fmt::format(
      "from stalemate_worker.model_values import after_backward, after_call, readable\n"
      "from stalemate_worker.scaffold import *\n\n"
      "load_file = observe.host({}).load_file\n",
      python_text(model.file));
}

std::string python_definitions_in(std::string_view worker_file) {
  const std::string_view text = text_of_file(worker_files(), worker_file);
  return replace_all(std::string(text.substr(text.find("\n\n\n") + 3)), "\n\n\n", "\n\n");
}

std::string python_scaffold_for(std::string_view code) {
  std::vector<Definition> definitions = scaffold_definitions();
  for (std::vector<std::string_view> users = {code}; !users.empty();) {
    const std::string_view user = users.back();
    users.pop_back();
    for (Definition& definition : definitions) {
      if (definition.needed || !uses(user, fmt::format("{}(", definition.name))) continue;
      definition.needed = true;
      users.push_back(definition.text);
    }
  }
  Source out;
  for (const Definition& definition : definitions | std::views::filter(&Definition::needed)) {
    out.separate();
    out.add(definition.text);
  }
  return out.text();
}

}  // namespace stalemate
