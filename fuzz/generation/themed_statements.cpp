// The statements that make a program depend on its theme.
#include <algorithm>

#include "fuzz/generation/data.hpp"
#include "fuzz/generation/themes.hpp"

namespace stalemate {
namespace {

constexpr int kTries = 8;
constexpr int kProposalsForSwept = 4;

}  // namespace

void StatementWriter::write_theme(int operators) {
  if (const auto opening = row_of(swarm_->theme).opening) (this->*opening)(operators);
  if (swarm_->swept.empty()) return write(operators - written_);
  for (const Operator* row : swarm_->knob == nullptr ? swarm_->swept : Rows{}) {
    if (!write_least_tried([row] { return row; }, kProposalsForSwept)) write_row(*row);
  }
}

void StatementWriter::open_on_sizes(int /*operators*/) {
  if (const Name input = builder_->add_argument(twin_input()).name; rng_->chance(0.5)) write_branch_on_size(input);
  for (int count = 0; count < 2; ++count) write_row(*find_operator(rng_->one_of({"size", "size.len", "numel"})));
}

// Without a tensor operator there would be no graph.
void StatementWriter::open_on_tensor(int /*operators*/) { write_row(pick_row(Family::pointwise)); }

void StatementWriter::open_on_contexts(int /*operators*/) {
  for (auto count = rng_->between(1, 2); count > 0; --count) rng_->chance(0.4) ? write_setter() : write_context();
  write(1);
}

void StatementWriter::open_on_helper(int /*operators*/) { rng_->chance(0.6) ? write_opaque_helper() : write_helper(); }

// All have one dtype and shape, so that a later call can make them share memory.
TensorSpec StatementWriter::twin_input() {
  TensorSpec spec{.dtype = swarm_->dtypes.front(), .shape = swarm_->shape};
  spec.values = draw_values(*rng_, {.dtype = spec.dtype, .elements = numel(spec.shape), .style = swarm_->data});
  spec.requires_grad = kFloats.contains(spec.dtype) && rng_->chance(swarm_->requires_grad);
  return spec;
}

// The threshold lies among the sizes that the history will give, so that symbolic code meets both sides of it.
void StatementWriter::write_branch_on_size(const Name& input) {
  const std::int64_t dim = std::ranges::find(swarm_->shape, swarm_->stretched) - swarm_->shape.begin();
  const Name size = builder_->fresh_name('v');
  if (!builder_->append(Statement{.results = {size}, .op = "size", .operands = {Ref{input}, dim}})) return;
  const Name condition = builder_->fresh_name('v');
  const Statement comparison{.results = {condition},
                             .op = rng_->one_of({"py_lt", "py_ge"}),
                             .operands = {Ref{size}, swarm_->stretched + rng_->between(0, 5)}};
  if (builder_->append(comparison)) write_branch_on(Ref{condition});
}

// Each input is read, often through a view, and some are then overwritten. A compiler that has made the program
// functional must put the writes back in order, and must not hand out memory that it then changes.
void StatementWriter::open_on_shared_memory(int operators) {
  std::vector<Name> inputs = {builder_->add_argument(twin_input()).name, builder_->add_argument(twin_input()).name};
  if (swarm_->aliasing > 0 && rng_->chance(0.3)) inputs.back() = picker_.add_slot(twin_input()).name;
  if (swarm_->aliasing > 0 && rng_->chance(0.3))
    builder_->append(Statement{
        .results = {builder_->fresh_name('v')}, .op = "is_same", .operands = {Ref{inputs[0]}, Ref{inputs[1]}}});

  const auto is_unread = [&](const Name& name) { return !builder_->is_read(name); };
  for (int tries = 0; (written_ < operators || std::ranges::any_of(inputs, is_unread)) && tries < operators * kTries;
       ++tries) {
    rng_->shuffle(inputs);
    std::ranges::stable_partition(inputs, is_unread);
    picker_.prefer(inputs[0]);
    if (!write_row(draw_row(*rng_, *swarm_, tried_))) continue;
    if (rng_->chance(0.5)) write_copy_to(inputs[rng_->below(2)]);
    if (rng_->chance(0.5)) write_in_place(inputs[rng_->below(2)]);
  }
}

void StatementWriter::write_copy_to(const Name& variable) {
  picker_.prefer(variable);
  write_row(*find_operator(rng_->one_of({"copy_", "copy_", "setitem.all", "setitem.slice"})));
}

void StatementWriter::write_in_place(const Name& variable) {
  for (int tries = 0; tries < kTries; ++tries) {
    const Operator& row = pick_row(Family::pointwise);
    if (!row.spellings.in_place) continue;
    picker_.prefer(variable);
    std::optional<Proposal> proposal = propose(row);
    if (!proposal) continue;
    proposal->apply.spelling = Spelling::in_place;
    proposal->apply.results = {builder_->fresh_name('v')};
    if (!builder_->append(std::move(proposal->apply))) continue;
    ++written_;
    return;
  }
}

}  // namespace stalemate
