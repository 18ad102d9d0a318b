// torch.special, and its relatives in the top namespace.
#include "corpus/operators/elementwise.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

// Most of these have no half-precision kernel, which an integer would need under a half-precision default dtype.
Value wide_result(const Operands& in) {
  Tensor result = elementwise(in, 1, kReal, Output::floating);
  require(kWideFloats.contains(result.dtype));
  return result;
}

Rule wide() { return rule({any_size(kReal - kHalves)}, wide_result); }
Rule wide_forward() { return forward_only(wide()); }

// Series that converge slowly, or never, outside a small positive range.
Rule series(DTypeSet dtypes) {
  return forward_only(
      rule({tensor(dtypes, {}, Domain::positive), broadcast_peer(Domain::positive)}, [](const Operands& in) {
        require(bounds_of(in[0]).high <= 1e3 && bounds_of(in[1]).high <= 1e3);
        return same_type(in);
      }));
}

Rule polynomial() { return forward_only(rule({tensor(kWideFloats, {}, Domain::modest), integer(0, 5)}, same_type)); }

Rule log_product() { return binary(kReal, Output::floating); }

}  // namespace

void add_special_functions(Table& table) {
  add(table, {Family::special, Rounding::approximate},
      {
          {"erf", "torch.erf({0})", ranged(analytic(kReal), -1, 1), kEvery},
          {"erfc", "torch.erfc({0})", ranged(analytic(kReal), 0, 2), kEvery},
          {"erfinv", "torch.erfinv({0})", analytic(kReal), kEvery},
          {"lgamma", "torch.lgamma({0})", analytic(kReal), kEvery},
          {"digamma", "torch.digamma({0})", analytic(kReal), kEvery},
          {"polygamma", "torch.polygamma({1}, {0})",
           rule({tensor(kWideFloats, {}, Domain::positive), integer(0, 3)}, same_type)},
          {"i0", "torch.i0({0})", analytic(kReal), kEvery},
          {"sinc", "torch.sinc({0})", analytic(kReal), kEvery},
          {"logit", "torch.logit({0}, eps={1})", unary(kFloats, Output::common, {maybe(one_of({0.125, 1e-3}))}),
           kEvery},
          {"xlogy", "torch.xlogy({0}, {1})", log_product(), kEvery},
          {"xlog1py", "torch.special.xlog1py({0}, {1})", log_product(), kOut},
          {"igamma", "torch.igamma({0}, {1})", series(kFloats), kEvery},
          {"igammac", "torch.igammac({0}, {1})", series(kFloats), kEvery},
          {"zeta", "torch.special.zeta({0}, {1})", series(kWideFloats), kOut},
          {"entr", "torch.special.entr({0})", analytic(kReal), kOut},
          {"erfcx", "torch.special.erfcx({0})", wide(), kOut},
          {"i0e", "torch.special.i0e({0})", wide(), kOut},
          {"i1", "torch.special.i1({0})", wide(), kOut},
          {"i1e", "torch.special.i1e({0})", wide(), kOut},
          {"ndtr", "torch.special.ndtr({0})", analytic(kReal)},
          {"ndtri", "torch.special.ndtri({0})", wide(), kOut},
          {"log_ndtr", "torch.special.log_ndtr({0})", wide(), kOut},
      });
  add(table, {Family::special, Rounding::approximate, kOut},
      {
          {"airy_ai", "torch.special.airy_ai({0})", wide_forward()},
          {"bessel_j0", "torch.special.bessel_j0({0})", wide_forward()},
          {"bessel_j1", "torch.special.bessel_j1({0})", wide_forward()},
          {"bessel_y0", "torch.special.bessel_y0({0})", wide_forward()},
          {"bessel_y1", "torch.special.bessel_y1({0})", wide_forward()},
          {"modified_bessel_i0", "torch.special.modified_bessel_i0({0})", wide_forward()},
          {"modified_bessel_i1", "torch.special.modified_bessel_i1({0})", wide_forward()},
          {"modified_bessel_k0", "torch.special.modified_bessel_k0({0})", wide_forward()},
          {"modified_bessel_k1", "torch.special.modified_bessel_k1({0})", wide_forward()},
          {"scaled_modified_bessel_k0", "torch.special.scaled_modified_bessel_k0({0})", wide_forward()},
          {"scaled_modified_bessel_k1", "torch.special.scaled_modified_bessel_k1({0})", wide_forward()},
          {"spherical_bessel_j0", "torch.special.spherical_bessel_j0({0})", wide_forward()},
          {"chebyshev_polynomial_t", "torch.special.chebyshev_polynomial_t({0}, {1})", polynomial()},
          {"chebyshev_polynomial_u", "torch.special.chebyshev_polynomial_u({0}, {1})", polynomial()},
          {"hermite_polynomial_h", "torch.special.hermite_polynomial_h({0}, {1})", polynomial()},
          {"hermite_polynomial_he", "torch.special.hermite_polynomial_he({0}, {1})", polynomial()},
          {"laguerre_polynomial_l", "torch.special.laguerre_polynomial_l({0}, {1})", polynomial()},
          {"legendre_polynomial_p", "torch.special.legendre_polynomial_p({0}, {1})", polynomial()},
      });
}

}  // namespace stalemate::operators
