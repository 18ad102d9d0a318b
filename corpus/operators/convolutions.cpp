// Operators that slide a window over an image, or resample one. An image has a batch, channels, and one to three
// dimensions of space.
#include <algorithm>
#include <cmath>
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Parameter image(int space, DTypeSet dtypes = kFloats) { return nonempty(dtypes, {space + 2, space + 2}); }

struct Window {
  std::int64_t length = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
  bool round_up = false;

  [[nodiscard]] std::int64_t span() const { return (dilation * (length - 1)) + 1; }

  [[nodiscard]] std::int64_t positions(std::int64_t size) const {
    const std::int64_t room = size + (2 * padding) - span();
    require(room >= 0);
    const std::int64_t count = ((room + (round_up ? stride - 1 : 0)) / stride) + 1;
    return round_up && (count - 1) * stride >= size + padding ? count - 1 : count;
  }
};

// A convolution's operands: input, weight, bias, stride, padding, dilation.
Window window_of(const Operands& in, std::size_t dim) {
  return {in.shape(1)[dim], in.integer_or(3, 1), in.integer_or(4, 0), in.integer_or(5, 1)};
}

Ints with_kernel(const Operands& in, Ints channels) {
  for (std::size_t dim = 2; dim < in.rank(); ++dim) channels.push_back(in.shape()[dim] < 4 ? 1 : kAnySmallSize);
  return channels;
}

Ints filters(const Operands& in) { return with_kernel(in, {kAnySize, in.size(1)}); }
Ints depthwise_filters(const Operands& in) { return with_kernel(in, {in.size(1), 1}); }
Ints transposed_filters(const Operands& in) { return with_kernel(in, {in.size(1), kAnySmallSize}); }
Ints filter_bias(const Operands& in) { return {in.size(0, 1)}; }
Ints transposed_bias(const Operands& in) { return {in.size(1, 1)}; }

Value convolved(const Operands& in) {
  Ints shape = {in.size(0), in.size(0, 1)};
  for (std::size_t dim = 2; dim < in.rank(); ++dim) shape.push_back(window_of(in, dim).positions(in.shape()[dim]));
  limit_work(shape, numel(after(in.shape(1), 1)));
  return fresh(in.dtype(), std::move(shape));
}

Value deconvolved(const Operands& in) {
  Ints shape = {in.size(0), in.size(1, 1)};
  for (std::size_t dim = 2; dim < in.rank(); ++dim) {
    const Window window = window_of(in, dim);
    shape.push_back(((in.shape()[dim] - 1) * window.stride) - (2 * window.padding) + window.span());
    require(shape.back() > 0);
  }
  limit_work(in.shape(), numel(after(in.shape(1), 1)));
  return fresh(in.dtype(), std::move(shape));
}

Rule convolution(int space, ShapeOf weight, ShapeOf bias, Result result) {
  return rule({image(space), shaped(weight), maybe(shaped(bias)), maybe(integer(1, 3), 0.4), maybe(integer(0, 2)),
               maybe(integer(1, 2), 0.3)},
              std::move(result));
}

Rule plain(int space) { return convolution(space, filters, filter_bias, convolved); }
Rule depthwise() { return convolution(2, depthwise_filters, filter_bias, convolved); }
Rule transposed_convolution(int space) { return convolution(space, transposed_filters, transposed_bias, deconvolved); }

std::int64_t largest_window(const Operands& in) {
  return std::min<std::int64_t>(std::ranges::min(after(in.shape(), 2)), 6);
}
std::int64_t half_window(const Operands& in) { return in.integer(1) / 2; }

// A pool's operands: input, window, stride, padding, ceil_mode.
Ints pooled_shape(const Operands& in) {
  const Window window = {.length = in.integer(1),
                         .stride = in.integer_or(2, in.integer(1)),
                         .padding = in.integer_or(3, 0),
                         .round_up = in.flag(4)};
  Ints shape = in.shape();
  for (std::size_t dim = 2; dim < in.rank(); ++dim) shape[dim] = window.positions(shape[dim]);
  return shape;
}

Parameters pool_parameters(Parameter input) {
  return {std::move(input), integer_up_to(1, largest_window), maybe(integer(1, 3)),
          maybe(integer_up_to(0, half_window)), flag()};
}

Value pooled(const Operands& in) { return fresh(in.dtype(), pooled_shape(in)); }

Rule max_pool(int space) { return rule(pool_parameters(image(space)), pooled); }

Rule max_pool_indices() {
  return rule(pool_parameters(nonempty(kFloats, {4, 4}, Domain::modest)),
              [](const Operands& in) { return fresh(DType::int64, pooled_shape(in)); });
}

Rule average_pool(int space, DTypeSet dtypes = kFloats) {
  Parameters parameters = pool_parameters(image(space, dtypes));
  parameters.push_back(flag());
  return rule(std::move(parameters), pooled);
}

Rule power_pool(int space) { return rule({image(space), integer_up_to(1, largest_window)}, pooled); }

Value resampled(const Operands& in) {
  return fresh(in.dtype(), joined(leading(in.shape(), 2), Ints(in.rank() - 2, in.integer(1))));
}

Rule adaptive(int space) { return rule({image(space), integer(1, 7)}, resampled); }
Rule interpolation(int space) { return rule({image(space), integer(1, 12), flag()}, resampled); }

Value scaled(const Operands& in) {
  Ints shape = in.shape();
  for (std::size_t dim = 2; dim < in.rank(); ++dim) {
    shape[dim] = static_cast<std::int64_t>(std::floor(static_cast<double>(shape[dim]) * in.number(1)));
    require(shape[dim] > 0);
  }
  return fresh(in.dtype(), std::move(shape));
}

// These factors are exact in binary, so no rounding can move a sample to the next pixel.
Rule nearest(int space) { return rule({image(space), one_of({0.5, 2.0, 4.0})}, scaled); }

Value columns(const Operands& in) {
  const Ints positions = after(pooled_shape(in), 2);
  return fresh(in.dtype(), {in.size(0), in.size(1) * in.integer(1) * in.integer(1), numel(positions)});
}

Rule patches() {
  return rule({image(2), integer_up_to(1, largest_window), integer(1, 3), maybe(integer(0, 2))}, columns);
}

Ints grid(const Operands& in) { return {in.size(0), kAnySmallSize, kAnySize, 2}; }
Value sampled(const Operands& in) { return fresh(in.dtype(), {in.size(0), in.size(1), in.size(1, 1), in.size(2, 1)}); }

Rule grid_sample() {
  return rule({image(2, kWideFloats), shaped(grid, Domain::unit), maybe(word({"zeros", "border", "reflection"})),
               one_of({true, false})},
              sampled);
}

}  // namespace

void add_convolutions(Table& table) {
  add(table, {Family::convolution, Rounding::arithmetic, kLowers},
      {
          {"conv1d", "F.conv1d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})", plain(1)},
          {"conv2d", "F.conv2d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})", plain(2)},
          {"conv2d.depthwise", "F.conv2d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5}, groups={1}.shape[0])",
           depthwise()},
          {"conv3d", "F.conv3d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})", plain(3)},
          {"conv_transpose1d", "F.conv_transpose1d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})",
           transposed_convolution(1)},
          {"conv_transpose2d", "F.conv_transpose2d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})",
           transposed_convolution(2)},
          {"conv_transpose3d", "F.conv_transpose3d({0}, {1}, {2}, stride={3}, padding={4}, dilation={5})",
           transposed_convolution(3)},
      });
  add(table, {Family::pooling, Rounding::none},
      {
          {"max_pool1d", "F.max_pool1d({0}, {1}, stride={2}, padding={3}, ceil_mode={4})", max_pool(1)},
          {"max_pool2d", "F.max_pool2d({0}, {1}, stride={2}, padding={3}, ceil_mode={4})", max_pool(2)},
          {"max_pool2d.indices",
           "F.max_pool2d({0}, {1}, stride={2}, padding={3}, ceil_mode={4}, return_indices=True)[1]",
           max_pool_indices()},
          {"max_pool3d", "F.max_pool3d({0}, {1}, stride={2}, padding={3}, ceil_mode={4})", max_pool(3), kWidens},
          {"adaptive_max_pool1d", "F.adaptive_max_pool1d({0}, {1})", adaptive(1)},
          {"adaptive_max_pool2d", "F.adaptive_max_pool2d({0}, {1})", adaptive(2)},
          {"adaptive_max_pool3d", "F.adaptive_max_pool3d({0}, {1})", adaptive(3), kWidens},
          {"im2col", "F.unfold({0}, {1}, stride={2}, padding={3})", patches()},
          {"upsample_nearest1d", "F.interpolate({0}, scale_factor={1})", nearest(1)},
          {"upsample_nearest2d", "F.interpolate({0}, scale_factor={1})", nearest(2)},
          {"upsample_nearest3d", "F.interpolate({0}, scale_factor={1})", nearest(3)},
          {"upsample_nearest_exact2d", "F.interpolate({0}, scale_factor={1}, mode=\"nearest-exact\")", nearest(2)},
      });
  add(table, {Family::pooling, Rounding::approximate},
      {
          {"avg_pool1d", "F.avg_pool1d({0}, {1}, stride={2}, padding={3}, ceil_mode={4}, count_include_pad={5})",
           average_pool(1)},
          {"avg_pool2d", "F.avg_pool2d({0}, {1}, stride={2}, padding={3}, ceil_mode={4}, count_include_pad={5})",
           average_pool(2)},
          {"avg_pool3d", "F.avg_pool3d({0}, {1}, stride={2}, padding={3}, ceil_mode={4}, count_include_pad={5})",
           average_pool(3, kWideFloats), kWidens},
          {"adaptive_avg_pool1d", "F.adaptive_avg_pool1d({0}, {1})", adaptive(1)},
          {"adaptive_avg_pool2d", "F.adaptive_avg_pool2d({0}, {1})", adaptive(2)},
          {"adaptive_avg_pool3d", "F.adaptive_avg_pool3d({0}, {1})", without_autocast(adaptive(3))},
          {"lp_pool1d", "F.lp_pool1d({0}, 2, {1})", power_pool(1)},
          {"lp_pool2d", "F.lp_pool2d({0}, 2, {1})", power_pool(2)},
          {"upsample_linear1d", "F.interpolate({0}, {1}, mode=\"linear\", align_corners={2})", interpolation(1)},
          {"upsample_bilinear2d", "F.interpolate({0}, {1}, mode=\"bilinear\", align_corners={2})", interpolation(2)},
          {"upsample_bicubic2d", "F.interpolate({0}, {1}, mode=\"bicubic\", align_corners={2})", interpolation(2)},
          {"upsample_trilinear3d", "F.interpolate({0}, {1}, mode=\"trilinear\", align_corners={2})", interpolation(3)},
          {"grid_sample", "F.grid_sample({0}, {1} * 3 - 1.5, padding_mode={2}, align_corners={3})", grid_sample(),
           kWidens},
      });
}

}  // namespace stalemate::operators
