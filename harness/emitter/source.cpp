#include "harness/emitter/source.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stalemate {
namespace {

constexpr std::size_t kIndent = 4;

constexpr auto kStandardModules = std::to_array<std::string_view>(
    {"abc",      "ast",       "bisect",   "collections", "contextlib", "copy",   "ctypes",    "dataclasses",
     "enum",     "functools", "glob",     "heapq",       "inspect",    "io",     "itertools", "json",
     "math",     "numbers",   "operator", "os",          "random",     "re",     "signal",    "sys",
     "tempfile", "traceback", "types",    "typing",      "warnings",   "weakref"});

// What `import torch` alone does not bring into scope, by the text that uses it.
constexpr auto kTorchImports = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"np.", "import numpy as np"},
    {"torch._functorch.config.", "import torch._functorch.config"},
    {"F.", "import torch.nn.functional as F"},
    {"AOTAutogradCache.", "from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCache"},
    {"FxGraphCache.", "from torch._inductor.codecache import FxGraphCache"},
    {"OrderedSet(", "from torch.utils._ordered_set import OrderedSet"},
    {"checkpoint(", "from torch.utils.checkpoint import checkpoint"},
    {"package_pt2(", "from torch.export.pt2_archive._package import package_pt2"},
    {"tree_flatten(", "from torch.utils._pytree import tree_flatten"},
    {"tree_leaves(", "from torch.utils._pytree import tree_leaves"},
    {"tree_map_only(", "from torch.utils._pytree import tree_map_only"},
});

bool is_name_character(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Removes the "name=" that ends `before`, with one of the commas beside it. False if no keyword argument stands here.
bool drop_keyword(std::string& before, std::string_view& after) {
  if (!before.ends_with('=') || !(after.starts_with(',') || after.starts_with(')'))) return false;
  std::size_t start = before.size() - 1;
  while (start > 0 && is_name_character(before[start - 1])) --start;
  if (start == before.size() - 1) return false;
  before.resize(start);
  if (before.ends_with(", ")) {
    before.resize(start - 2);
  } else if (after.starts_with(", ")) {
    after.remove_prefix(2);
  }
  return true;
}

// Removes the colon before a step that is left out. False if no part of a slice stands here.
bool drop_slice_part(std::string& before, std::string_view after) {
  if (!before.ends_with(':') && !after.starts_with(':')) return false;
  const std::string_view subscript = std::string_view(before).substr(before.find_last_of("[,") + 1);
  if (std::ranges::count(subscript, ':') == 2) before.pop_back();
  return true;
}

bool needs_parentheses(std::string_view operand, std::string_view after) {
  if (operand.starts_with('-')) return after.starts_with('.') || after.starts_with('[') || after.starts_with(" **");
  return !operand.empty() && std::isdigit(static_cast<unsigned char>(operand.front())) != 0 && after.starts_with('.');
}

}  // namespace

void Source::add(std::string_view lines) {
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  for (const auto line : std::views::split(lines, '\n')) {
    if (!line.empty()) text_.append(depth_ * kIndent, ' ').append(std::string_view(line));
    text_ += '\n';
  }
}

void Source::separate() {
  if (!text_.empty() && !text_.ends_with("\n\n") && !text_.ends_with(":\n")) text_ += '\n';
}

void Source::block(std::string_view header, const std::function<void()>& body) {
  add(fmt::format("{}:", header));
  const std::size_t size = text_.size();
  ++depth_;
  body();
  if (text_.size() == size) add("pass");
  --depth_;
}

void Source::add_within(std::span<const std::string> contexts, std::string_view lines) {
  if (contexts.empty()) {
    add(lines);
  } else {
    block(fmt::format("with {}", fmt::join(contexts, ", ")), [&] { add(lines); });
  }
}

std::string as_operand(const std::string& expression, std::string_view after) {
  return needs_parentheses(expression, after) ? fmt::format("({})", expression) : expression;
}

std::string fill(std::string_view pattern, std::span<const std::string> operands) {
  std::string text;
  for (auto open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const auto close = pattern.find('}', open);
    const std::string_view digits = pattern.substr(open + 1, close - open - 1);
    std::size_t index = 0;
    std::from_chars(digits.begin(), digits.end(), index);
    const std::string& operand = operands[index];
    text += pattern.substr(0, open);
    pattern.remove_prefix(close + 1);
    if (operand == "None" && (drop_keyword(text, pattern) || drop_slice_part(text, pattern))) continue;
    text += as_operand(operand, pattern);
  }
  return text.append(pattern);
}

std::string fill(std::string_view pattern, std::string_view operand) {
  return replace_all(std::string(pattern), "{0}", operand);
}

std::string replace_all(std::string text, std::string_view old_part, std::string_view new_part) {
  for (auto at = text.find(old_part); at != std::string::npos; at = text.find(old_part, at + new_part.size())) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

std::size_t closing_parenthesis(std::string_view text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at;
  }
  return text.size();
}

bool uses(std::string_view code, std::string_view text) {
  for (auto at = code.find(text); at != std::string_view::npos; at = code.find(text, at + 1)) {
    if (at == 0 || (!is_name_character(code[at - 1]) && code[at - 1] != '.')) return true;
  }
  return false;
}

std::string imports_for(std::string_view code) {
  std::vector<std::string_view> modules;
  for (const std::string_view name : kStandardModules) {
    if (uses(code, fmt::format("{}.", name))) modules.push_back(name);
  }
  Source out;
  if (!modules.empty()) out.add(fmt::format("import {}", fmt::join(modules, ", ")));
  out.add("import torch");
  for (const auto& [text, statement] : kTorchImports) {
    if (uses(code, text)) out.add(statement);
  }
  return out.text();
}

}  // namespace stalemate
