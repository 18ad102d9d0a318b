// How two correct implementations of an ATen operator may differ. A nudged run works on ATen operators, so that it
// reaches layers, backward passes and users' models, and it reads these rows: see harness/worker/nudging.py.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace stalemate {

enum class NumericTrait : std::uint8_t {
  exact,           // Only moves, selects, compares or makes elements, even inside a statement that rounds.
  arithmetic,      // Exact where the operands and the result have few significant bits.
  exact_if_plain,  // Exact on real numbers and with no option. A complex operand or a keyword makes it compute.
  chooses,     // Which zero it takes from a tie of 0.0 and -0.0 is open, and so is the index that it gives for a NaN.
  reads_sign,  // Of its last operand. The sign of a NaN is open.
  adds,        // These four tell whether two numbers that are nearly equal are quite so.
  subtracts,
  equal,
  unequal,
  casts,                 // A compiler may skip a cast to half precision.
  squares,               // Adds up squares. Where they overflow in eager, its result says nothing.
  blends,                // Weighs neighbours. Whether a weight of zero hides an infinity or a NaN is open.
  interpolates,          // Works out its weights from positions, which are rounded.
  subtracts_maximum,     // Takes exp of each element less the greatest, which a fused product may leave above zero.
  multiplies,            // Has several factors, whose order decides whether a step overflows.
  powers,                // Eager takes a root for some exponents.
  along_dim,             // Each element of the result depends on a sum along a dimension that the result keeps.
  contracts,             // Adds up products over a dimension that its operands share.
  cancels_near_one,      // Its usual formula subtracts terms near 1, so its error is absolute.
  cancels_near_operand,  // The same, times its first operand.
};

// The name is ATen's, without the marks of the in-place and the list forms. An operator without a row is taken to be a
// few units in the last place off for any input.
struct AtenNumerics {
  std::string_view name;
  std::vector<NumericTrait> traits;
};

std::span<const AtenNumerics> aten_numerics();

}  // namespace stalemate
