#include "corpus/calls/direct_call.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"

namespace stalemate {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kModulePrefix = "torch.nn.";
constexpr std::string_view kPrimitivePrefix = "torch.ops.prims.";

// The longest first, since each of the others begins with "torch.".
constexpr std::array kFunctionSpaces = {kAtenPrefix,       kPrimitivePrefix,   "torch.nn.functional."sv,
                                        "torch.linalg."sv, "torch.special."sv, "torch.fft."sv,
                                        kOptimizerPrefix,  kMethodPrefix,      "torch."sv};

// A function with one of these among the words of its name works on files, the process, its state or its memory.
constexpr std::array kForbiddenWords = {
    "file"sv,   "save"sv,    "load"sv,    "import"sv,  "print"sv,   "printoptions"sv, "warn"sv,      "share"sv,
    "shared"sv, "storage"sv, "hook"sv,    "numpy"sv,   "dlpack"sv,  "ptr"sv,          "seed"sv,      "rng"sv,
    "fork"sv,   "wait"sv,    "threads"sv, "compile"sv, "default"sv, "enabled"sv,      "use"sv,       "register"sv,
    "test"sv,   "foobar"sv,  "cache"sv,   "stream"sv,  "pin"sv,     "apply"sv,        "frombuffer"sv};

// The special methods of Python's operators, without the letter that marks the reflected and the in-place ones.
constexpr std::array kOperatorMethods = {"add"sv, "sub"sv, "mul"sv,    "div"sv,    "truediv"sv, "floordiv"sv,
                                         "mod"sv, "pow"sv, "matmul"sv, "and"sv,    "or"sv,      "xor"sv,
                                         "eq"sv,  "ne"sv,  "lshift"sv, "rshift"sv, "invert"sv,  "getitem"sv};

bool is_identifier(std::string_view text) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, fits);
}

struct FunctionName {
  std::string_view space;
  std::string_view name;
  std::string_view overload;
};

FunctionName parts_of_function(std::string_view function) {
  const auto* space = std::ranges::find_if(kFunctionSpaces, [&](auto each) { return function.starts_with(each); });
  if (space == kFunctionSpaces.end()) return {.name = function};
  function.remove_prefix(space->size());
  const std::size_t dot = space->starts_with("torch.ops.") ? function.find('.') : std::string_view::npos;
  return {*space, function.substr(0, dot), dot == std::string_view::npos ? "" : function.substr(dot + 1)};
}

bool is_special_method(std::string_view name) { return name.starts_with("__") && name.ends_with("__"); }

// "add" for __add__, __radd__ and __iadd__. Empty for a special method that is no operator's.
std::string_view operator_of_special_method(std::string_view name) {
  name = name.size() > 4 ? name.substr(2, name.size() - 4) : "";
  if (!std::ranges::contains(kOperatorMethods, name) && (name.starts_with('r') || name.starts_with('i')))
    name.remove_prefix(1);
  return std::ranges::contains(kOperatorMethods, name) ? name : "";
}

}  // namespace

bool names_module_class(std::string_view name) {
  if (!name.starts_with(kModulePrefix)) return false;
  name.remove_prefix(kModulePrefix.size());
  return is_identifier(name) && std::isupper(static_cast<unsigned char>(name.front())) != 0;
}

std::optional<std::string> why_not_callable(std::string_view function) {
  if (function == kModuleCall) return std::nullopt;
  const auto [space, name, overload] = parts_of_function(function);
  // In torch itself, a capital begins a class, such as one that opens a storage.
  const bool is_class = !name.empty() && std::isupper(static_cast<unsigned char>(name.front())) != 0;
  if (space.empty() || !is_identifier(name) || (!overload.empty() && !is_identifier(overload)) ||
      function.ends_with('.') || overload.starts_with("__") || is_class != (space == kOptimizerPrefix) ||
      (name.starts_with("__") && (!is_special_method(name) || operator_of_special_method(name).empty())))
    return fmt::format("{:.60?} is not the name of an operator", function);
  const auto is_forbidden = [](auto word) { return std::ranges::contains(kForbiddenWords, std::string_view(word)); };
  if (std::ranges::any_of(std::views::split(name, '_'), is_forbidden) || (space == "torch." && name.contains("set_")))
    return fmt::format("{:.60?} works on files or on the process, so no case may call it", function);
  return std::nullopt;
}

std::string operator_of_function(std::string_view function) {
  std::string_view name = parts_of_function(function).name;
  if (names_module_class(function)) return std::string(name);
  if (is_special_method(name)) return std::string(operator_of_special_method(name));
  for (const std::string_view module : {"linalg_"sv, "special_"sv, "fft_"sv}) {
    if (name.starts_with(module)) name.remove_prefix(module.size());
  }
  return std::string(name.substr(0, name.find_last_not_of('_') + 1));
}

std::string operator_called(const Program& program, const Statement& call) {
  const Slot* slot = call.op == kModuleCall ? find_slot(program, std::get<Ref>(call.operands.front()).name) : nullptr;
  const auto* layer = slot == nullptr ? nullptr : std::get_if<Layer>(&slot->initial);
  return operator_of_function(layer == nullptr ? call.op : layer->type);
}

bool writes_to_operand(const Statement& call) {
  const std::string_view name = parts_of_function(call.op).name;
  if (is_special_method(name)) return name.starts_with("__i") && name != "__invert__";
  return (name.ends_with('_') && call.op != kModuleCall) || std::ranges::contains(call.keywords, "out") ||
         std::ranges::contains(call.keywords, "inplace");
}

bool trusts_its_operands(std::string_view function) {
  const auto [space, name, overload] = parts_of_function(function);
  if (is_special_method(name) || name.starts_with("_foreach_")) return false;
  return space == kPrimitivePrefix || name.starts_with('_') || name.contains("backward") || name.contains("unsafe") ||
         name.ends_with("_forward") || name.starts_with("native_") || name.starts_with("mkldnn_");
}

std::string_view keyword_at(const Statement& call, std::size_t operand) {
  const std::size_t positional = call.operands.size() - call.keywords.size();
  return operand < positional ? std::string_view() : call.keywords.at(operand - positional);
}

void erase_operand(Statement& call, std::size_t operand) {
  const auto after = static_cast<std::ptrdiff_t>(call.operands.size() - operand);
  if (after <= std::ssize(call.keywords)) call.keywords.erase(call.keywords.end() - after);
  call.operands.erase(call.operands.end() - after);
}

}  // namespace stalemate
