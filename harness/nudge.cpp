#include "harness/nudge.hpp"

#include <string_view>

#include <fmt/format.h>

namespace stalemate {
namespace {

// A move is one or two times the dtype's epsilon, either way. An element counts as exact if the last third of its
// significand is zero, which a rounded one rarely is by chance. Writing through `.data` hides the move from autograd.
constexpr std::string_view kDefinitions = R"(
def movable(t):
    if not isinstance(t, torch.Tensor) or not (t.is_floating_point() or t.is_complex()):
        return False
    return t.numel() > 0 and all(step > 0 or size == 1 for step, size in zip(t.stride(), t.shape))

def move(t, keep_exact):
    if not movable(t):
        return t
    with torch.inference_mode():
        data = t.data.conj() if t.is_conj() else t.data
        data = torch.view_as_real(data) if data.is_complex() else data
        eps = torch.finfo(data.dtype).eps
        wide = data.double()
        steps = torch.randint(-2, 2, data.shape, generator=noise).double()
        moved = (wide * (1 + (steps + (steps >= 0)) * eps)).to(data.dtype)
        keep = ~moved.isfinite() | (moved == 0)
        if keep_exact:
            exact_bits = (1 - round(math.log2(eps))) * 2 // 3
            keep |= (torch.frexp(wide).mantissa * 2.0**exact_bits).frac() == 0
        data.copy_(data.where(keep, moved))
    return t

def moved_copy(t, keep_exact):
    if isinstance(t, torch.Tensor) and (t.is_floating_point() or t.is_complex()):
        return move(t.clone(), keep_exact)
    return t

def move_result(t, keep_exact):
    if isinstance(t, torch.Tensor) and t.requires_grad and not t.is_leaf:
        t.register_hook(lambda gradient: moved_copy(gradient, keep_exact))
    return move(t, keep_exact)
)";

}  // namespace

std::string nudge_definitions(int pattern) {
  return fmt::format("noise = torch.Generator().manual_seed({})\n{}", pattern, kDefinitions);
}

std::string nudge_input(const std::string& tensor) { return fmt::format("move({}, True)", tensor); }

std::string nudge_operand(const Operator& row, const std::string& operand, bool written) {
  if (row.rounding != Rounding::approximate) return operand;
  return fmt::format("{}({}, False)", written ? "move" : "moved_copy", operand);
}

std::string nudge_result(const Operator& row, const std::string& result) {
  if (row.rounding == Rounding::none) return result;
  return fmt::format("move_result({}, {})", result, row.rounding == Rounding::arithmetic ? "True" : "False");
}

}  // namespace stalemate
