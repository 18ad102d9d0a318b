#include "tests/support/stored_cases.hpp"

#include "corpus/ir/form.hpp"

namespace stalemate {
namespace {

TensorSpec small_matrix() { return {.shape = {2, 3}, .values = {-2.0, 0.5, 3.0}}; }

Function main_with_every_statement() {
  const Statement divide{.results = {"v1"}, .op = "div.rounded", .operands = {Ref{"v0"}, Ref{"x1"}, Word{"floor"}}};
  return {.name = "f",
          .parameters = {"x0", "x1", "x2"},
          .body = {invoke_statement("v0", "h0", {Ref{"x0"}}),
                   with_knob_statement({.knob = "grad_mode", .value = "off"}, {divide}),
                   with_knob_statement({.knob = "autocast", .value = "s2"}, {graph_break_statement()}),
                   if_statement({"s0"}, {assign_statement("s0", Ref{"x2"})}),
                   for_range_statement(Ref{"s0"}, {assign_statement("v2", Refs{{"v0"}, {"v1"}})}),
                   try_statement({set_knob_statement({.knob = "default_dtype", .value = "float64"})})},
          .results = {"v1"}};
}

}  // namespace

Case case_with_every_string() {
  const Function helper{.name = "h0",
                        .parameters = {"x0"},
                        .body = {Statement{.results = {"v0"}, .op = "abs", .operands = {Ref{"x0"}}}},
                        .results = {"v0"}};
  const Call call{.arguments = {small_matrix(), Same{0}, Ref{"s0"}}, .contexts = {{"autocast", "bfloat16"}}};
  const Redefine twin{.function = "h0",
                      .replacement = Statement{.results = {"v0"}, .op = "neg", .operands = {Ref{"x0"}}}};
  return {.program = {.slots = {{.name = "s0", .initial = std::int64_t{1}},
                                {.name = "s1", .place = Place::submodule, .initial = Layer{.type = "linear"}},
                                {.name = "s2", .initial = AutocastObject{}}},
                      .helpers = {helper},
                      .main = main_with_every_statement()},
          .options = {.backend = "aot_eager", .settings = {{"freezing", "on"}}},
          .history = {call, Backward{.results = {0}}, SetKnob{.knob = "grad_mode", .value = "off"},
                      SetSlot{.slot = "s1", .value = Layer{.type = "layer_norm"}}, twin, Restart{}, call},
          .origin = Origin::written,
          .expectations = {{.since = "2.10.0", .until = "2.13", .diverges = "dtype"}},
          .issue = KnownIssue{.title = "A title", .upstream = "https://example.org/1", .signatures = {"a signature"}}};
}

Case unary_case(const std::string& op, const std::string& backend) {
  return {.program = {.main = {.name = "f",
                               .parameters = {"x0"},
                               .body = {Statement{.results = {"v0"}, .op = op, .operands = {Ref{"x0"}}}},
                               .results = {"v0"}}},
          .options = {.backend = backend},
          .history = {Call{.arguments = {small_matrix()}}}};
}

}  // namespace stalemate
