#include "reports/reproducer/check.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/functions.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/user_model.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// A path as Python: a variable or expression of the script, and the indices and attributes that follow it.
struct Located {
  std::string object;
  std::string member;

  [[nodiscard]] std::string expression() const { return object + member; }
};

std::string knob_getter(std::string_view name, const Device& device) {
  if (name == kTorchRngName) return python_rng_digest(device);
  if (name == kPythonRngName) return std::string(kPythonRngDigest);
  return device.of_row(find_knob(name)->getter);
}

// A path names the members of a Sequential by number, as in ".1.weight". Python needs "[1].weight".
std::string python_member(std::string_view key) {
  const std::size_t end = key.find('.', 1);
  if (end == std::string_view::npos) return std::string(key);
  const std::string_view name = key.substr(1, end - 1);
  return (number_in<std::size_t>(name) ? fmt::format("[{}]", name) : std::string(key.substr(0, end))) +
         python_member(key.substr(end));
}

Located locate(const Program& program, std::string_view path, std::span<const std::string> arguments) {
  if (program.model) return {.object = python_model_path(path)};
  if (consume(path, "result")) return {.object = "result", .member = std::string(path)};
  if (consume(path, "grad.")) return {.object = locate(program, path, arguments).expression() + ".grad"};
  if (consume(path, "args[")) {
    const std::size_t close = path.find(']');
    return {.object = arguments[number_in<std::size_t>(path.substr(0, close)).value_or(0)],
            .member = std::string(path.substr(close + 1))};
  }
  consume(path, "state.");
  const std::size_t end = std::min(path.find_first_of(".["), path.size());
  return {.object = python_state(program, Name(path.substr(0, end))), .member = python_member(path.substr(end))};
}

// A repr would compare the digits of tensors too, which rounding may change, so it is for plain Python values only.
std::string python_value_probe(const Program& program, const Divergence& divergence, const Located& located) {
  const auto either_shows = [&](std::string_view text) {
    return divergence.eager.starts_with(text) || divergence.compiled.starts_with(text);
  };
  if (divergence.path.starts_with("knob.") || float_tolerance(divergence)) return located.expression();
  if (program.model) return fmt::format("outline(lambda: {})", located.expression());
  const bool is_missing = either_shows("missing");
  if (located.object == "result" && program.main.results.size() > 1 && (is_missing || located.member.empty())) {
    return "[type(item) for item in result] if isinstance(result, tuple) else type(result)";
  }
  if (is_missing) return fmt::format("repr({})", located.object);
  return fmt::format("{}({})", either_shows("a tensor") ? "type" : "repr", located.expression());
}

std::string checked_elements(std::string tensor, const ElementReport& elements) {
  if (elements.sampled) tensor = fmt::format("sampled({}, {})", tensor, elements.total);
  if (!elements.isolated || elements.worst.front().index.empty()) return tensor;
  return fmt::format("{}[{}]", tensor, fmt::join(elements.worst.front().index, ", "));
}

}  // namespace

std::optional<double> float_tolerance(const Divergence& divergence) {
  const auto eager = number_in<double>(divergence.eager);
  const auto compiled = number_in<double>(divergence.compiled);
  const bool are_whole = number_in<std::int64_t>(divergence.eager) && number_in<std::int64_t>(divergence.compiled);
  if (!eager || !compiled || are_whole || !std::isfinite(*eager - *compiled)) return std::nullopt;
  return std::abs(*eager - *compiled) / 2;
}

std::string python_at(const Program& program, std::string_view path) { return locate(program, path, {}).expression(); }

bool eager_raises(const Divergence& divergence) {
  return divergence.kind == Kind::missed_error ||
         (divergence.kind == Kind::exception && !divergence.eager.empty() && divergence.eager != kNoError);
}

std::string python_probe(const Program& program, const Divergence& divergence, std::span<const std::string> arguments,
                         const Device& device) {
  if (std::string_view path = divergence.path; consume(path, "knob.")) return knob_getter(path, device);
  const Located located = locate(program, divergence.path, arguments);
  std::string value = located.expression();
  switch (divergence.property) {
    case Property::python_value:
      return python_value_probe(program, divergence, located);
    case Property::dtype:
      return value + ".dtype";
    case Property::shape:
      return value + ".shape";
    case Property::device:
      return value + ".device";
    case Property::requires_grad:
      return value + ".requires_grad";
    case Property::shares_memory:
      return fmt::format("{}.untyped_storage().data_ptr() == {}.untyped_storage().data_ptr()", value,
                         locate(program, divergence.other_path, arguments).expression());
    case Property::strides:
      return fmt::format("[stride for stride, size in zip({0}.stride(), {0}.shape) if size > 1]", value);
    default:
      return divergence.elements ? checked_elements(value, *divergence.elements) : value;
  }
}

std::string python_condition(const Program& program, const Divergence& divergence) {
  if (divergence.property == Property::elements) {
    const Tolerance tolerance = divergence.elements ? divergence.elements->tolerance : Tolerance{};
    return fmt::format("not torch.allclose({}, rtol={}, atol={}, equal_nan=True)",
                       program.model ? "widened(compiled), widened(eager)" : "compiled, eager", tolerance.rtol,
                       tolerance.atol);
  }
  const auto tolerance = divergence.property == Property::python_value ? float_tolerance(divergence) : std::nullopt;
  return tolerance ? fmt::format("abs(compiled - eager) > {:.2g}", *tolerance) : "eager != compiled";
}

}  // namespace stalemate
