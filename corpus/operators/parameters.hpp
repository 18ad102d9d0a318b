// A rule is a list of parameters and a function that gives the result. Each parameter says once what it takes, and both
// proposing and checking follow from that. It may depend on the operands before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "corpus/operators/operands.hpp"
#include "corpus/operators/operator.hpp"

namespace stalemate::operators {

struct Drawn {
  Operand operand;
  Value value;
};

struct Parameter {
  std::function<Drawn(Chooser&, const Operands& earlier)> draw;
  std::function<bool(const Value&, const Operands& all)> accepts;
};

using Parameters = std::vector<Parameter>;
using Result = std::function<Value(const Operands&)>;

Rule rule(Parameters parameters, Result result);

// For an operator that has no derivative: it is refused wherever autograd would record it.
Rule forward_only(Rule base);

// For a composite operator that autocast may reach only in part: it is refused under autocast.
Rule without_autocast(Rule base);

// A new tensor with the first operand's dtype and shape.
Value same_type(const Operands& in);

// The same, where its elements are some of the first operand's, or zeros.
Value same_elements(const Operands& in);

// Refuses an operator of so many multiplications that it would slow a campaign down.
void limit_work(const Ints& result, std::int64_t terms_each);

// On PyTorch 2.10, eager's backward crashes on a channels-last input that needs no gradient of its own.
bool can_group_normalize(const Operands& in, std::size_t input);

struct Ranks {
  int low = 0;
  int high = 5;
};

// In the shape of a dependent tensor: any size from 1 up. The second is drawn small, to keep a result affordable.
inline constexpr std::int64_t kAnySize = -2;
inline constexpr std::int64_t kAnySmallSize = -3;

using ShapeOf = Ints (*)(const Operands&);
using IntegerOf = std::int64_t (*)(const Operands&);

// The commonest of each. The `chosen` dimension is the one that the second operand names.
Ints same_shape(const Operands& in);
Ints any_vector(const Operands& in);
std::int64_t first_size(const Operands& in);
std::int64_t chosen_size(const Operands& in);
inline std::int64_t classes(const Operands& in) { return in.size(1); }
inline std::int64_t last_position(const Operands& in) { return chosen_size(in) - 1; }
inline Ints second_shape(const Operands& in) { return in.shape(1); }
inline Ints right_matrix(const Operands& in) { return {in.size(-1), kAnySize}; }
inline Ints linear_weight(const Operands& in) { return {kAnySize, in.size(-1)}; }

// Tensors. All but `any_size` refuse a size that depends on the data.
Parameter tensor(DTypeSet dtypes, Ranks ranks = {}, Domain domain = Domain::any);
Parameter nonempty(DTypeSet dtypes, Ranks ranks = {}, Domain domain = Domain::any);
Parameter any_size(DTypeSet dtypes);
Parameter distinct(DTypeSet dtypes);  // Not empty, with dimensions, and with no two elements equal.
Parameter dependent(std::function<Wanted(const Operands&)> wanted);
Parameter shaped(ShapeOf shape, Domain domain = Domain::any);  // Of the first operand's dtype.
Parameter peer(Domain domain = Domain::any);                   // Of its dtype and shape.
Parameter broadcast_peer(Domain domain = Domain::any);         // Of its dtype, and broadcasts to its shape.
Parameter mask();                                              // A bool tensor that broadcasts to its shape.
Parameter per_channel(Domain domain = Domain::any);            // Of its dtype, and as long as its dimension 1.
Parameter indices(ShapeOf shape, IntegerOf bound, Domain domain = Domain::index, DTypeSet dtypes = {DType::int64});
Parameter constant(Parameter base);  // Does not require grad.

// Accepts what `base` does, and draws a shape of its own for an operator that few tensors suit.
Parameter made_to_fit(Parameter base, DTypeSet dtypes, Ints (*shape)(Chooser&), Domain domain = Domain::any);

// Broadcasts with the first operand, and mostly has its dtype. The domain guides the draw and is not checked.
Parameter other(DTypeSet dtypes, Domain domain = Domain::any);

// Python numbers, which may be Refs. Again the domain only guides the draw.
Parameter scalar(Domain domain = Domain::any);  // Mostly of the first operand's kind.
Parameter scalar_of(DType kind, Domain domain = Domain::any);
Parameter element(Domain domain = Domain::any);  // Converts to the first operand's dtype.

// An int from 0 up that the model knows. It may be a Ref, so no later parameter can depend on it.
Parameter count();

// Literals.
Parameter maybe(Parameter base, double probability = 0.5);  // Or else None.
Parameter flag();
Parameter integer(std::int64_t low, std::int64_t high);
Parameter integer_up_to(std::int64_t low, IntegerOf high);
Parameter one_of(std::vector<Operand> options);
Parameter word(const std::vector<std::string_view>& options);
Parameter dtype(DTypeSet dtypes);
Parameter dim(int extra = 0);  // Of the first operand, once it has `extra` more dimensions.
Parameter short_dim();         // One that is short enough to be unrolled into a graph.
Parameter other_dim();         // Another one than the operand just before it.
Parameter dims();              // A tuple of different ones, never empty.
Parameter axes();              // Either an int or such a tuple.

// Draws from the two equally often, and accepts what either does.
Parameter any_of(Parameter first, Parameter second);

// Only draws: the result function must check it.
Parameter drawn_by(Operand (*draw)(Chooser&, const Operands&));

// Chooser::integer, which refuses an empty range.
std::int64_t between(Chooser& choose, std::int64_t low, std::int64_t high);
Ints draw_permutation(Chooser& choose, std::size_t count);

// The start, stop and step of a Python slice, and the length of the one that is at operand `first`.
Parameters slice_parameters();
std::int64_t slice_length(const Operands& in, std::size_t first, std::int64_t size);

// Which dimensions of the first operand an int or a tuple names. None names them all.
std::vector<bool> dims_named(const Operands& in, std::size_t index);

}  // namespace stalemate::operators
