// The Python around the operators: contexts, setters, branches, loops, helpers, graph breaks and changes of state.
#include <algorithm>

#include "corpus/ir/walk.hpp"
#include "fuzz/generation/data.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/statement_writer.hpp"

namespace stalemate {
namespace {

bool is_condition(const Value& value) {
  const auto* unknown = std::get_if<Unknown>(&value);
  return std::holds_alternative<bool>(value) || (unknown != nullptr && unknown->dtype == DType::boolean);
}

bool is_small_count(const Value& value) {
  const auto* count = std::get_if<std::int64_t>(&value);
  return count != nullptr && *count >= 0 && *count <= 4;
}

// The variables that a block takes from the scope around it.
std::vector<Name> free_variables(const Block& block, const Interpreter& outside) {
  std::vector<Name> names;
  for (const Statement* statement : statements_of(block)) {
    for (const Name* name : reads_of(*statement)) {
      if (std::ranges::contains(outside.variables(), *name, &Variable::name) && !std::ranges::contains(names, *name)) {
        names.push_back(*name);
      }
    }
  }
  return names;
}

}  // namespace

void StatementWriter::write_construct() {
  using Writer = void (StatementWriter::*)();
  const auto writer = rng_->weighted<Writer>({{3, &StatementWriter::write_context},
                                              {1, &StatementWriter::write_setter},
                                              {3, &StatementWriter::write_branch},
                                              {1, &StatementWriter::write_loop},
                                              {2, &StatementWriter::write_helper},
                                              {2, &StatementWriter::write_opaque_helper},
                                              {2, &StatementWriter::write_state_change},
                                              {1.5, nullptr}});
  ++depth_;
  if (writer != nullptr) {
    (this->*writer)();
  } else {
    builder_->append(graph_break_statement());
  }
  --depth_;
}

Block StatementWriter::write_updates(const Name& variable) {
  const std::size_t start = builder_->size();
  if (rng_->chance(0.3)) write(1);
  write_update(variable);
  return builder_->take_back(start);
}

Name StatementWriter::copy_of_tensor() {
  const Ref source = picker_.tensor({.dtypes = kFloats | kIntegers}).ref;
  Name name = builder_->fresh_name('v');
  builder_->append(assign_statement(name, source));
  return name;
}

const Knob& StatementWriter::choose_knob(std::string_view Knob::* form) {
  const std::set<Family> families = families_in(builder_->program());
  return draw_knob(*rng_, [&](const Knob& knob) {
    return knob.inside_programs && !(knob.*form).empty() ? aim_at(knob, families) : 0;
  });
}

SetKnob StatementWriter::choose_context() {
  const Knob& knob = choose_knob(&Knob::context);
  if (knob.name == "autocast" && rng_->chance(0.4)) {
    return {.knob = "autocast",
            .value = picker_.add_slot(AutocastObject{rng_->one_of({DType::bfloat16, DType::float16})}).name};
  }
  // The starting value counts too: it undoes what the history has set.
  return draw_setting(*rng_, knob, rng_->chance(0.25) ? rng_->pick(knob.values).name : "");
}

void StatementWriter::write_context() {
  const SetKnob setting = choose_context();
  const std::size_t start = builder_->size();
  if (!builder_->append(set_knob_statement(setting))) return;
  write_affected_by(*find_knob(setting.knob));
  write(static_cast<int>(rng_->between(1, 2)));
  Block body = builder_->take_back(start);
  body.erase(body.begin());
  if (!body.empty()) builder_->append(with_knob_statement(setting, std::move(body)));
}

void StatementWriter::write_setter() {
  builder_->append(set_knob_statement(draw_setting(*rng_, choose_knob(&Knob::setter))));
}

void StatementWriter::write_branch() {
  // Most conditions are computed: from a shape, a knob, an argument's identity or a Python value.
  for (int tries = rng_->chance(0.7) ? 12 : 0; tries > 0; --tries) {
    std::optional<Proposal> proposal = propose(pick_row(Family::python));
    if (!proposal || !is_condition(proposal->effect.result)) continue;
    proposal->apply.results = {builder_->fresh_name('v')};
    if (builder_->append(std::move(proposal->apply))) break;
  }
  write_branch_on(picker_.state(is_condition, rng_->chance(0.5)));
}

void StatementWriter::write_branch_on(const Ref& condition) {
  const Name variable = copy_of_tensor();
  Block body = write_updates(variable);
  Block otherwise = rng_->chance(0.6) ? write_updates(variable) : Block{};
  if (!body.empty()) builder_->append(if_statement(condition, std::move(body), std::move(otherwise)));
}

void StatementWriter::write_loop() {
  const std::int64_t iterations = rng_->between(2, 3);
  const Operand count = rng_->chance(0.6) ? Operand(picker_.state(is_small_count, iterations)) : Operand(iterations);
  Block body = write_updates(copy_of_tensor());
  if (!body.empty()) builder_->append(for_range_statement(count, std::move(body)));
}

void StatementWriter::write_helper() {
  Function helper{.kind = rng_->chance(swarm_->requires_grad / 2) ? FunctionKind::checkpoint : FunctionKind::plain};
  const std::size_t start = builder_->size();
  write(static_cast<int>(rng_->between(1, 3)));
  helper.body = builder_->take_back(start);
  const Operator* last = helper.body.empty() ? nullptr : operator_of(helper.body.back());
  if (last == nullptr || last->statement) return;
  helper.name = builder_->fresh_name('h');
  helper.results = helper.body.back().results;
  helper.parameters = free_variables(helper.body, builder_->state());

  Statement invoke = invoke_statement(builder_->fresh_name('v'), helper.name, {});
  for (const Name& name : helper.parameters) invoke.operands.emplace_back(Ref{name});
  builder_->add_helper(std::move(helper));
  builder_->append(std::move(invoke));
}

void StatementWriter::write_opaque_helper() {
  const Ref input = picker_.tensor({.dtypes = kFloats}).ref;
  const Name parameter = builder_->fresh_name('v');
  for (int tries = 0; tries < 4; ++tries) {
    const std::size_t start = builder_->size();
    if (!builder_->append(assign_statement(parameter, input))) return;
    const bool updated = write_update(parameter);
    Block body = builder_->take_back(start);
    body.erase(body.begin());
    if (!updated || !std::ranges::all_of(reads_of(body[0]), [&](const Name* name) { return *name == parameter; }))
      continue;

    const Name name = builder_->fresh_name('h');
    builder_->add_helper({.name = name,
                          .kind = rng_->one_of({FunctionKind::autograd_function, FunctionKind::custom_op}),
                          .parameters = {parameter},
                          .body = std::move(body),
                          .results = {parameter},
                          .gradient_scale = rng_->one_of({1.0, 2.0, -0.5})});
    builder_->append(invoke_statement(builder_->fresh_name('v'), name, {input}));
    return;
  }
}

// A counter or a running tensor that outlives the call.
void StatementWriter::write_state_change() {
  if (rng_->chance(0.5)) {
    const Chosen source = picker_.tensor({.dtypes = kReal});
    const Ref slot = picker_.add_slot(
        TensorSpec{.dtype = source.tensor.dtype, .shape = source.tensor.shape, .values = {std::int64_t{1}}});
    picker_.prefer(slot.name);
    write_row(pick_row(Family::pointwise));
    builder_->append(assign_statement(slot.name, source.ref));
    return;
  }
  const Ref slot = picker_.add_slot(rng_->chance(0.5) ? Argument(rng_->between(0, 3)) : Argument(1.5));
  for (int tries = 0; tries < 12; ++tries) {
    std::optional<Proposal> proposal = propose(pick_row(Family::python));
    if (!proposal || !is_number(proposal->effect.result)) continue;
    const Name result = builder_->fresh_name('v');
    proposal->apply.results = {result};
    if (builder_->append(std::move(proposal->apply)) && builder_->append(assign_statement(slot.name, Ref{result})))
      return;
  }
}

void StatementWriter::write_raising() {
  const std::size_t start = builder_->size();
  if (!write_row(pick_row(Family::raising))) return;
  Block block = builder_->take_back(start);
  if (rng_->chance(0.6)) block = {with_knob_statement(choose_context(), std::move(block))};
  if (rng_->chance(0.15)) block = {try_statement(std::move(block))};
  builder_->append(std::move(block.front()), true);
}

}  // namespace stalemate
