// Loss functions. The second operand is `reduction`, and the targets follow it.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Rule loss(Parameter input, Parameters options, ShapeOf unreduced = same_shape) {
  options.insert(options.begin(), {std::move(input), maybe(word({"none", "sum", "mean"}), 0.7)});
  return rule(std::move(options),
              [=](const Operands& in) { return fresh(in.dtype(), in.word(1) == "none" ? unreduced(in) : Ints{}); });
}

Rule regression(Parameters options) { return loss(nonempty(kFloats), std::move(options)); }

Ints per_sample(const Operands& in) { return without_dim(in.shape(), 1); }

Rule classification(Parameters options, Ranks ranks = {2, 4}, DTypeSet dtypes = kFloats) {
  return loss(nonempty(dtypes, ranks), std::move(options), per_sample);
}

}  // namespace

void add_losses(Table& table) {
  const Parameter labels = indices(per_sample, classes);
  const Parameter weights = maybe(constant(per_channel(Domain::positive)), 0.3);
  const Parameter ignored = maybe(integer(0, 1), 0.3);
  const Parameter smoothing = maybe(one_of({0.125, 0.5}), 0.3);
  const Parameter margin = maybe(one_of({0.5, 1.0, 2.0}));
  const Parameter probabilities = constant(peer(Domain::unit));
  const Parameter signs = constant(peer());
  const Parameter sample_signs = constant(shaped(per_sample));
  add(table, {Family::loss, Rounding::approximate, kWidens},
      {
          {"mse_loss", "F.mse_loss({0}, {2}, reduction={1})", regression({peer()})},
          {"l1_loss", "F.l1_loss({0}, {2}, reduction={1})", regression({peer()})},
          {"smooth_l1_loss", "F.smooth_l1_loss({0}, {2}, reduction={1}, beta={3})", regression({peer(), margin})},
          {"huber_loss", "F.huber_loss({0}, {2}, reduction={1}, delta={3})", regression({peer(), margin})},
          {"kl_div", "F.kl_div({0}, {2}, reduction={1}, log_target={3})", regression({probabilities, flag()})},
          {"poisson_nll_loss", "F.poisson_nll_loss({0}, {2}, reduction={1}, full={3})",
           regression({probabilities, flag()})},
          {"soft_margin_loss", "F.soft_margin_loss({0}, {2}.sign(), reduction={1})", regression({signs})},
          {"hinge_embedding_loss", "F.hinge_embedding_loss({0}, {2}.sign(), reduction={1})", regression({signs})},
          {"margin_ranking_loss", "F.margin_ranking_loss({0}, {2}, {3}.sign(), reduction={1})",
           regression({peer(), signs})},
          {"binary_cross_entropy", "F.binary_cross_entropy({0}, {2}, reduction={1})",
           loss(nonempty(kFloats, {}, Domain::unit), {probabilities})},
          {"binary_cross_entropy_with_logits", "F.binary_cross_entropy_with_logits({0}, {2}, reduction={1})",
           regression({probabilities})},
          {"nll_loss", "F.nll_loss({0}, {2}, weight={3}, ignore_index={4}, reduction={1})",
           classification({labels, weights, ignored})},
          {"cross_entropy",
           "F.cross_entropy({0}, {2}, weight={3}, ignore_index={4}, reduction={1}, label_smoothing={5})",
           classification({labels, weights, ignored, smoothing})},
          {"cross_entropy.soft", "F.cross_entropy({0}, {2}, reduction={1}, label_smoothing={3})",
           classification({probabilities, smoothing})},
          {"multi_margin_loss", "F.multi_margin_loss({0}, {2}, reduction={1})",
           classification({labels}, {2, 2}, kWideFloats)},
          {"cosine_embedding_loss", "F.cosine_embedding_loss({0}, {2}, {3}.sign(), reduction={1})",
           classification({peer(), sample_signs}, {2, 2})},
          {"triplet_margin_loss", "F.triplet_margin_loss({0}, {2}, {3}, reduction={1})",
           classification({peer(), peer()}, {2, 2})},
      });
  add(table, {Family::loss, Rounding::approximate},
      {
          {"multilabel_soft_margin_loss", "F.multilabel_soft_margin_loss({0}, {2}, reduction={1})",
           classification({probabilities}, {2, 2})},
      });
}

}  // namespace stalemate::operators
