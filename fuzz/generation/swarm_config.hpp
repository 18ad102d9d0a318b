// The features that one case draws on. Most are switched off in any one case and strong in the rest (swarm testing),
// so that features meet in combinations which an even blend would almost never give.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "corpus/operators/operator.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/aim.hpp"
#include "fuzz/generation/rng.hpp"
#include "fuzz/generation/theme.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {

enum class DataStyle : std::uint8_t {
  exact,     // Small integers and halves, on which most arithmetic has no rounding.
  ordinary,  // Floats with three decimals.
  edges,     // NaN, infinities, signed zero, denormals and integer limits among exact values.
};

using Rows = std::vector<const Operator*>;

// Each double is the chance of that feature at each opportunity.
struct SwarmConfig {
  std::vector<double> families;                            // A weight for each Family.
  std::vector<std::pair<double, const Rows*>> favourites;  // With these chances, a row is drawn from these instead.
  Theme theme = Theme::none;
  const Knob* knob = nullptr;  // For Theme::knob.
  std::int64_t stretched = 0;  // For Theme::sizes: the size that will change.
  const Usage* usage = nullptr;
  const Aim* aim = nullptr;
  Rows swept;                 // See GeneratorOptions.
  std::vector<DType> dtypes;  // The first is the commonest.
  Ints sizes;
  Ints shape;                  // That of most inputs.
  std::int64_t long_size = 0;  // If not zero, some dimensions are long enough for loops to run in parallel.
  DataStyle data = DataStyle::exact;
  bool module = false;      // The program's state belongs to an nn.Module.
  double empty = 0;         // A dimension of size 0.
  bool own_inputs = false;  // No operator reads what another has read or made.
  double layouts = 0;       // An input that is not contiguous.
  double requires_grad = 0;
  double writes = 0;         // An in-place or out= spelling.
  double aliasing = 0;       // Arguments that share memory.
  double python_values = 0;  // A scalar operand that is an argument or a slot, not a literal.
  double slots = 0;          // A new value that is a slot, not an argument.
  double constructs = 0;     // A statement that is not a plain operator.
  double marks = 0;
  std::optional<double> passed_slots;  // The first call passes a slot's own tensor. By default it follows `slots`.
  double fresh_starts = 0.25;          // A reset or a restart before a change, on a backend with disk caches.
  double raising = 0;                  // The program ends in an operator that raises.
  double unused = 0.05;                // A value that nothing reads is not returned either.
  double intermediates = 0.1;  // A value that is read is returned too, which changes what can be fused or reused.
  double losses = 0;  // A result that requires grad is summed inside the program, so that its gradient is a constant.
};

SwarmConfig draw_swarm(Rng& rng);

// Tensor operators alone, on contiguous inputs.
SwarmConfig draw_plain_swarm(Rng& rng);

// Gives the swarm the aim, which may be null, and dtypes that suit it.
void follow_aim(SwarmConfig& swarm, const Aim* aim, Rng& rng);

// Takes out whatever could hide a small error in one of these rows, or would only add to the cost.
void suit_to_sweep(SwarmConfig& swarm, Rows rows);

// A program with more statements is long: it is there to test many operators in one graph.
inline constexpr std::size_t kLongProgram = 18;

// Takes out what would cut a long program into several graphs, or make its sizes symbolic or huge. Each multiplies
// the cost of its compile, and shorter programs test the same for less.
void keep_to_one_graph(SwarmConfig& swarm);

std::int64_t draw_size(Rng& rng);
std::int64_t draw_long_size(Rng& rng);
DType draw_dtype(Rng& rng, DTypeSet among);

// With a usage, the rows that this program has `tried` already are the last to be drawn.
const Operator& draw_row(Rng& rng, const SwarmConfig& swarm, const Rows& tried);
const Rows& rows_of(Family family);
Rows rows_where(const std::function<bool(const Operator&)>& accept);

}  // namespace stalemate
