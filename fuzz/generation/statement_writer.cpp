// Single operators. The Python around them is in constructs.cpp, and what themes need in themed_statements.cpp.
#include "fuzz/generation/statement_writer.hpp"

#include "corpus/ir/walk.hpp"
#include "fuzz/generation/data.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {
namespace {

constexpr int kProposalsForRow = 3;
constexpr int kRowsForStatement = 4;
constexpr int kProposalsForChosen = 12;
// Inductor inlines an operator into its reader, so a longer chain of one kind can take it minutes.
constexpr int kMostChosenInChain = 2;

bool is_returnable(const Value& value) {
  return std::holds_alternative<Tensor>(value) || is_number(value) || std::holds_alternative<Unknown>(value);
}

}  // namespace

void StatementWriter::write(int operators) {
  const int goal = written_ + operators;
  for (int tries = 0; written_ < goal && tries < operators * kRowsForStatement && !builder_->has_raised(); ++tries) {
    // Side by side, company would test nothing.
    const bool is_due = swarm_->own_inputs || (forms_.empty() && written_ + 1 == goal);
    if (swarm_->aim != nullptr && !swarm_->aim->chosen.empty() &&
        rng_->chance((is_due ? 2 : 1) * swarm_->aim->chosen_share)) {
      chosen_in_chain_ += static_cast<int>(write_chosen());
    } else if (depth_ < 2 && rng_->chance(swarm_->constructs)) {
      write_construct();
    } else if (rng_->chance(swarm_->writes / 5)) {
      write_copy_back();
    } else {
      write_row(draw_row(*rng_, *swarm_, tried_));
    }
    if (chosen_in_chain_ > 0 && (chosen_in_chain_ == kMostChosenInChain || rng_->chance(0.5))) {
      picker_.hide_results();
      chosen_in_chain_ = 0;
    }
  }
}

std::optional<Effect> StatementWriter::effect_of(const Operator& row, const Statement& apply) const {
  std::vector<Value> operands;
  operands.reserve(apply.operands.size());
  for (const Operand& operand : apply.operands) operands.push_back(builder_->state().evaluate(operand));
  return infer(row, apply.spelling, operands, builder_->state().modes());
}

std::optional<StatementWriter::Proposal> StatementWriter::propose(const Operator& row) {
  Statement apply{.op = std::string(row.name), .operands = row.rule.propose(picker_)};
  std::optional<Effect> effect = effect_of(row, apply);
  if (!effect) return std::nullopt;
  Proposal proposal{.apply = std::move(apply), .effect = std::move(*effect)};
  return suits_aim(row, proposal) ? std::optional(std::move(proposal)) : std::nullopt;
}

bool StatementWriter::suits_aim(const Operator& row, const Proposal& proposal) const {
  if (swarm_->aim == nullptr) return true;
  const auto* result = std::get_if<Tensor>(&proposal.effect.result);
  std::optional<DType> dtype = result != nullptr ? std::optional(result->dtype) : std::nullopt;
  for (const Name* name : reads_of(proposal.apply) | std::views::reverse) {
    const Value operand = builder_->state().evaluate(Ref{*name});
    if (const auto* tensor = std::get_if<Tensor>(&operand)) dtype = tensor->dtype;
  }
  return swarm_->aim->admits(row, dtype, result != nullptr && result->requires_grad);
}

// Keeps the functional spelling unless the model accepts the other.
void StatementWriter::respell(const Operator& row, Proposal& proposal) {
  Statement other = proposal.apply;
  const auto* result = std::get_if<Tensor>(&proposal.effect.result);
  const bool writes = result != nullptr && rng_->chance(swarm_->writes);
  if (writes && row.spellings.in_place && rng_->chance(0.8)) {
    other.spelling = Spelling::in_place;
  } else if (writes && row.spellings.out && !result->requires_grad && rng_->chance(0.4)) {
    other.spelling = Spelling::out;
    other.operands.emplace_back(picker_.tensor({.dtypes = {result->dtype}, .shape = result->shape}).ref);
  } else if (row.spellings.method && rng_->chance(0.3)) {
    other.spelling = Spelling::method;
  } else {
    return;
  }
  if (auto effect = effect_of(row, other)) proposal = {.apply = std::move(other), .effect = std::move(*effect)};
}

bool StatementWriter::append(const Operator& row, Proposal proposal) {
  respell(row, proposal);
  proposal.apply.results = {builder_->fresh_name('v')};
  if (!builder_->append(std::move(proposal.apply), row.family == Family::raising)) return false;
  ++written_;
  return true;
}

bool StatementWriter::write_row(const Operator& row) {
  tried_.push_back(&row);
  for (int tries = 0; tries < kProposalsForRow; ++tries) {
    std::optional<Proposal> proposal = propose(row);
    if (proposal && append(row, std::move(*proposal))) return true;
  }
  return false;
}

bool StatementWriter::write_chosen() {
  const Aim& aim = *swarm_->aim;
  return write_least_tried([&] { return aim.chosen[rng_->weighted(aim.chosen_weights) % aim.chosen.size()]; },
                           kProposalsForChosen);
}

// Of several calls, it takes the one whose literal operands have been tried least, then the one that leaves the fewest
// at their defaults, and of those the shortest. So a campaign goes through the simple forms of its operators in turn,
// and does not wait for each to come by chance.
bool StatementWriter::write_least_tried(const std::function<const Operator*()>& next_row, int proposals) {
  std::optional<Proposal> best;
  std::tuple<int, std::size_t, std::ptrdiff_t> best_rank;
  for (int count = 0; count < proposals; ++count) {
    std::optional<Proposal> proposal = propose(*next_row());
    if (!proposal) continue;
    const std::string form = literal_form(proposal->apply);
    const int tried =
        (swarm_->usage != nullptr ? swarm_->usage->uses_of_form(form) : 0) + static_cast<int>(forms_.count(form));
    const std::tuple rank(tried, of_type<None>(proposal->apply.operands).size(), std::ranges::count(form, ','));
    if (!best || rank < best_rank) std::tie(best, best_rank) = std::pair(std::move(proposal), rank);
  }
  if (!best) return false;
  forms_.insert(literal_form(best->apply));
  const Operator& row = *operator_of(best->apply);
  return append(row, std::move(*best));
}

void StatementWriter::write_affected_by(const Knob& knob) {
  for (int tries = 0; tries < kRowsForStatement; ++tries) {
    if (!swarm_->swept.empty()) {
      if (write_row(*rng_->pick(swarm_->swept))) return;
    } else if (write_row(knob.affects.empty() ? draw_row(*rng_, *swarm_, tried_)
                                              : pick_row(rng_->pick(knob.affects)))) {
      return;
    }
  }
}

// variable = op(variable, ...), keeping its dtype and shape, so that the code after a branch or a loop suits every
// path.
bool StatementWriter::write_update(const Name& variable) {
  const Tensor before = std::get<Tensor>(builder_->state().find(variable)->value);
  for (int tries = 0; tries < kProposalsForRow * kRowsForStatement; ++tries) {
    picker_.prefer(variable);
    std::optional<Proposal> proposal = propose(pick_row(Family::pointwise));
    if (!proposal || proposal->effect.writes) continue;
    const auto* after = std::get_if<Tensor>(&proposal->effect.result);
    if (after == nullptr || after->dtype != before.dtype || after->shape != before.shape) continue;
    proposal->apply.results = {variable};
    if (builder_->append(std::move(proposal->apply))) {
      ++written_;
      return true;
    }
  }
  return false;
}

// Writes a computed tensor over an input, as programs that update their state do. It is where a compiler is most
// tempted to reuse or to reorder.
void StatementWriter::write_copy_back() {
  static const Rows writers = rows_where([](const Operator& row) { return row.writes && is_tensor_operator(row); });
  const std::vector<Name>& parameters = builder_->program().main.parameters;
  if (parameters.empty()) return;
  picker_.prefer(rng_->pick(parameters));
  write_row(*rng_->pick(writers));
}

// The name of the variable's sum, or its own if it has no gradient.
Name StatementWriter::write_loss(const Name& variable) {
  const auto* tensor = std::get_if<Tensor>(&builder_->state().find(variable)->value);
  if (tensor == nullptr || !tensor->requires_grad || tensor->shape.empty()) return variable;
  const Name loss = builder_->fresh_name('v');
  const Statement sum{
      .results = {loss}, .op = "sum.all", .operands = {Ref{variable}, None{}}, .spelling = Spelling::method};
  return builder_->append(sum) ? loss : variable;
}

std::vector<Name> StatementWriter::choose_results() {
  std::vector<Name> results;
  const Variable* last = nullptr;
  for (const Variable& variable : builder_->state().variables()) {
    if (!is_returnable(variable.value)) continue;
    last = &variable;
    const bool is_read = builder_->is_read(variable.name);
    double chance = is_read ? swarm_->intermediates : 1 - swarm_->unused;
    if (variable.origin == kNoOperator) chance = is_read ? 0.02 : 0;
    if (rng_->chance(chance)) results.push_back(variable.name);
  }
  if (results.empty()) results.push_back(last != nullptr ? last->name : picker_.tensor({}).ref.name);
  for (Name& result : results) result = rng_->chance(swarm_->losses) ? write_loss(result) : result;
  return results;
}

}  // namespace stalemate
