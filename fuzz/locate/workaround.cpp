#include "fuzz/locate/workaround.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <regex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/calls/direct_call.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/locate/module_search.hpp"
#include "harness/emitter/literals.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kModelName = "model";

// Empty if one of the calls is made by the model's own `forward`.
Workaround without_modules_of(const Recording& recording, const std::vector<std::size_t>& calls) {
  Workaround workaround;
  for (const std::size_t index : calls) {
    if (!can_leave_out(recording.calls[index].module)) return {};
    workaround.left_out.insert(recording.calls[index].module);
  }
  return workaround;
}

// A function is left out of every compiled model in the process, so that counts as a quarter of this one.
std::size_t calls_left_out(const Recording& recording, const Workaround& workaround) {
  if (workaround.left_out.begin()->starts_with("torch.")) return recording.calls.size() / 4;
  return std::ranges::count_if(recording.calls, [&](const RecordedCall& call) {
    return std::ranges::any_of(workaround.left_out,
                               [&](const std::string& name) { return is_within(recording, call.module, name); });
  });
}

// The items of a list that follows "for name in [".
std::string wrapped(const std::vector<std::string>& items) {
  constexpr std::size_t kWidth = 84;
  std::string text;
  for (const std::string& item : items) {
    const bool fits = text.size() - (text.rfind('\n') + 1) + item.size() <= kWidth;
    if (!text.empty()) text += fits ? ", " : ",\n             ";
    text += item;
  }
  return text;
}

}  // namespace

bool can_leave_out(const std::string& module) {
  static const std::regex way(R"([A-Za-z_]\w*([.][\w -]+)*)");
  return module != kModelName && std::regex_match(module, way);
}

void Workaround::add(const Workaround& other) {
  left_out.insert_range(other.left_out);
  settings.insert_range(other.settings);
}

std::vector<Workaround> workarounds_for(const Recording& recording, const FaultyPart& faulty, const Finding& finding) {
  std::vector<Workaround> near;
  std::vector<Workaround> wide;
  // Taking any one call out of a part that cannot be smaller cures it.
  for (const std::size_t index : faulty.part.calls | std::views::reverse) {
    const std::string& function = recording.calls[index].statement.op;
    const auto is_same = [&](std::size_t other) { return recording.calls[other].statement.op == function; };
    const auto among = [&](auto&& calls) {
      return calls | std::views::filter(is_same) | std::ranges::to<std::vector>();
    };
    near.push_back(without_modules_of(recording, among(faulty.alike)));
    wide.push_back(without_modules_of(recording, among(std::views::iota(std::size_t{0}, recording.calls.size()))));
    // Dynamo can leave out a function, but not a method.
    if (!function.starts_with(kMethodPrefix) && !function.starts_with("torch.ops.")) near.push_back({{function}});
  }
  for (std::vector<Workaround>* some : {&near, &wide}) {
    std::erase(*some, Workaround{});
    std::ranges::stable_sort(*some, {}, [&](const Workaround& each) { return calls_left_out(recording, each); });
  }
  std::vector<Workaround> all;
  const auto add = [&](const Workaround& workaround) {
    if (!std::ranges::contains(all, workaround)) all.push_back(workaround);
  };
  const bool is_setting = finding.workaround.contains(".config.") && !finding.workaround.contains('#') &&
                          !patches_pytorch(finding.workaround);
  // A cache that is stale for these calls may be so for any other.
  if (is_setting && finding.stale) add({.settings = {finding.workaround}});
  // A setting that cures the part is better than leaving out most of the model.
  const auto is_small = [&](const Workaround& each) {
    return 2 * calls_left_out(recording, each) <= recording.calls.size();
  };
  for (const Workaround& each : near | std::views::take(2) | std::views::filter(is_small)) add(each);
  if (finding.culprit.contains("pattern")) add({.settings = {"torch._inductor.config.pattern_matcher = False"}});
  if (is_setting) add({.settings = {finding.workaround}});
  for (const Workaround& each : near | std::views::take(2)) add(each);
  for (const Workaround& each : wide | std::views::take(1)) add(each);
  if (patches_pytorch(finding.workaround)) add({.settings = {finding.workaround}});
  return all;
}

Experiment with_workaround(Case subject, const Workaround& workaround) {
  if (subject.program.model) subject.program.model->left_out.append_range(workaround.left_out);
  if (!workaround.left_out.empty()) subject.options.fullgraph = false;
  return {.subject = std::move(subject), .variant = {.at_start = fmt::to_string(fmt::join(workaround.settings, "\n"))}};
}

std::string python_workaround(const Workaround& workaround, const Case& subject) {
  if (std::ranges::any_of(workaround.settings, patches_pytorch)) return "";
  Source out;
  for (const std::string& setting : workaround.settings) out.add(setting);
  if (subject.options.fullgraph && !workaround.left_out.empty())
    out.add("# This breaks the graph, so pass fullgraph=False.");
  const UserModel model = subject.program.model.value_or(UserModel{});
  std::map<std::string, std::vector<std::string>> by_root;
  for (const std::string& name : workaround.left_out) {
    const std::size_t dot = name.find('.');
    if (name.starts_with("torch.")) {
      out.add(fmt::format("torch._dynamo.disallow_in_graph({})", name));
    } else if (dot == std::string::npos) {
      out.add(fmt::format("{0}.forward = torch.compiler.disable({0}.forward)", name));
    } else {
      by_root[name.substr(0, dot)].push_back(python_text(name.substr(dot + 1)));
    }
  }
  for (const auto& [root, names] : by_root) {
    const bool is_module = root == kModelName && (model.is_module || !model.optimizer.empty());
    if (!is_module) out.add("import operator");
    const std::string lookup = is_module ? root + ".get_submodule(name)" : "operator.attrgetter(name)(" + root + ")";
    out.block(fmt::format("for name in [{}]", wrapped(names)), [&] {
      out.add("module = " + lookup);
      out.add("module.forward = torch.compiler.disable(module.forward)");
    });
  }
  return out.text();
}

std::string name_of_module(const std::string& module) {
  const std::string prefix = fmt::format("{}.", kModelName);
  if (module == kModelName) return "";
  return module.starts_with(prefix) ? module.substr(prefix.size()) : module;
}

}  // namespace stalemate
