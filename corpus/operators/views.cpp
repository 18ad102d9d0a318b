// Operators that return a view of their first operand, or may do.
#include <algorithm>
#include <utility>

#include "corpus/operators/aliases.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

// The sizes and strides of the first operand, edited together. Unknown strides stay unknown.
class Geometry {
 public:
  explicit Geometry(const Operands& in)
      : in_(&in), shape_(in.shape()), strides_(in.tensor().strides.value_or(Ints(in.rank()))) {}

  [[nodiscard]] std::int64_t stride(std::size_t dim) const { return strides_.at(dim); }

  Geometry& resize(std::size_t dim, std::int64_t size, std::int64_t step = 1) {
    shape_ = with_size(std::move(shape_), dim, size);
    strides_[dim] *= step;
    return *this;
  }

  Geometry& erase(std::size_t dim) {
    shape_ = without_dim(std::move(shape_), dim);
    strides_ = without_dim(std::move(strides_), dim);
    return *this;
  }

  Geometry& insert(std::size_t dim, std::int64_t size, std::int64_t stride) {
    shape_ = with_dim(std::move(shape_), dim, size);
    strides_ = with_dim(std::move(strides_), dim, stride);
    return *this;
  }

  Geometry& append(std::int64_t size, std::int64_t stride) { return insert(shape_.size(), size, stride); }

  Geometry& move(std::size_t from, std::size_t to) {
    const std::int64_t size = shape_.at(from);
    const std::int64_t step = stride(from);
    return erase(from).insert(to, size, step);
  }

  Geometry& exchange(std::size_t first, std::size_t second) {
    std::swap(shape_.at(first), shape_.at(second));
    std::swap(strides_.at(first), strides_.at(second));
    return *this;
  }

  [[nodiscard]] Tensor view() const {
    const Tensor& base = in_->tensor();
    return view_of(base, shape_, base.strides ? std::optional(strides_) : std::nullopt, in_->modes());
  }

 private:
  const Operands* in_;
  Ints shape_;
  Ints strides_;
};

Tensor overlapping(Tensor view) {
  view.writable = false;
  view.bounds = repeated(view.bounds);
  return view;
}

// Autograd forbids a write to one of several views that an operator returns.
Tensor one_of_several(Tensor view) {
  view.writable = view.writable && !view.requires_grad;
  return view;
}

Rule view(Ranks ranks, Parameters options, Result result) {
  options.insert(options.begin(), tensor(kAnyDType, ranks));
  return rule(std::move(options), std::move(result));
}

Tensor whole_view(const Operands& in) { return Geometry(in).view(); }

Value detached(const Operands& in) {
  Tensor result = in.tensor();
  result.writable = result.writable && !result.requires_grad;
  return result;
}

Value transposed(const Operands& in) { return Geometry(in).exchange(in.dim(1), in.dim(2)).view(); }
Value moved(const Operands& in) { return Geometry(in).move(in.dim(1), in.dim(2)).view(); }
Tensor matrix_transposed(const Operands& in) { return Geometry(in).exchange(in.rank() - 2, in.rank() - 1).view(); }

Tensor conjugated(Tensor view) {
  view.conjugate = kComplex.contains(view.dtype);
  return view;
}

Value conjugate(const Operands& in) { return conjugated(whole_view(in)); }
Value adjoint(const Operands& in) { return conjugated(matrix_transposed(in)); }

Operand draw_order(Chooser& choose, const Operands& in) { return draw_permutation(choose, in.rank()); }

Value permuted(const Operands& in) {
  const Ints& order = in.integers(1);
  require(order.size() == in.rank() && dims_named(in, 1).size() == in.rank());
  Geometry geometry(in);
  for (const std::int64_t each : order) {
    const std::size_t dim = wrap_dim(each, in.rank());
    geometry.append(in.shape()[dim], geometry.stride(dim));
  }
  for (std::size_t count = 0; count < in.rank(); ++count) geometry.erase(0);
  return geometry.view();
}

Value unsqueezed(const Operands& in) {
  return Geometry(in).insert(wrap_dim(in.integer(1), in.rank() + 1), 1, 1).view();
}
Value new_first_dim(const Operands& in) { return Geometry(in).insert(0, 1, 1).view(); }
Value new_last_dim(const Operands& in) { return Geometry(in).append(1, 1).view(); }

Value squeezed(const Operands& in) {
  const std::vector<bool> named = dims_named(in, 1);
  Geometry geometry(in);
  for (std::size_t dim = in.rank(); dim-- > 0;) {
    if (named[dim] && in.shape()[dim] == 1) geometry.erase(dim);
  }
  return geometry.view();
}

Value at_least_matrix(const Operands& in) {
  Geometry geometry(in);
  for (std::size_t rank = in.rank(); rank < 2; ++rank) geometry.insert(0, 1, 1);
  return geometry.view();
}

// Mostly near one end, so that it stays in range when a later call changes the size.
std::int64_t draw_position(Chooser& choose, std::int64_t size) {
  const std::int64_t reach = choose.chance(0.7) ? std::min<std::int64_t>(size, 2) : size;
  return between(choose, -reach, reach - 1);
}

Operand along_chosen(Chooser& choose, const Operands& in) { return draw_position(choose, chosen_size(in)); }
Operand along_first(Chooser& choose, const Operands& in) { return draw_position(choose, in.size(0)); }
Operand along_last(Chooser& choose, const Operands& in) { return draw_position(choose, in.size(-1)); }

Tensor element_of(const Operands& in, std::size_t dim, std::int64_t position) {
  require(-in.shape()[dim] <= position && position < in.shape()[dim]);
  return Geometry(in).erase(dim).view();
}

Value select(const Operands& in) { return element_of(in, in.dim(1), in.integer(2)); }
Value unbound(const Operands& in) { return one_of_several(element_of(in, in.dim(1), in.integer(2))); }
Value row(const Operands& in) { return element_of(in, 0, in.integer(1)); }
Value column(const Operands& in) { return element_of(in, in.rank() - 1, in.integer(1)); }

Tensor slice(const Operands& in, std::size_t dim) {
  return Geometry(in).resize(dim, slice_length(in, 1, in.shape()[dim]), in.integer_or(3, 1)).view();
}

Rule sliced(int least_rank, std::int64_t dim) {
  return view({least_rank}, slice_parameters(),
              [=](const Operands& in) { return slice(in, wrap_dim(dim, in.rank())); });
}

Value prefix(const Operands& in) { return Geometry(in).resize(0, std::min(in.integer(1), in.size(0))).view(); }

std::int64_t room_after_start(const Operands& in) { return chosen_size(in) - in.integer(2); }
Value narrowed(const Operands& in) { return Geometry(in).resize(in.dim(1), in.integer(3)).view(); }

// The first or the last of the pieces of this length.
Tensor piece(const Operands& in, std::int64_t length) {
  const std::int64_t size = chosen_size(in);
  require(size > 0);
  const std::int64_t last = size - ((size - 1) / length * length);
  return one_of_several(Geometry(in).resize(in.dim(1), in.integer(3) == 0 ? std::min(length, size) : last).view());
}

Value split(const Operands& in) { return piece(in, in.integer(2)); }
Value chunk(const Operands& in) { return piece(in, (chosen_size(in) + in.integer(2) - 1) / in.integer(2)); }

Value section(const Operands& in) {
  const std::int64_t extra = in.integer(3) == 0 ? in.integer(2) - 1 : 0;
  return Geometry(in).resize(in.dim(1), (chosen_size(in) + extra) / in.integer(2)).view();
}

Value diagonal(const Operands& in) {
  const std::size_t first = in.dim(1);
  const std::size_t second = in.dim(2);
  require(first != second);
  Geometry geometry(in);
  geometry.append(diagonal_length(in.shape()[first], in.shape()[second], in.integer(3)),
                  geometry.stride(first) + geometry.stride(second));
  return geometry.erase(std::max(first, second)).erase(std::min(first, second)).view();
}

Value windows(const Operands& in) {
  const std::int64_t length = in.integer(2);
  const std::int64_t step = in.integer(3);
  Geometry geometry(in);
  geometry.append(length, geometry.stride(in.dim(1))).resize(in.dim(1), ((chosen_size(in) - length) / step) + 1, step);
  return step < length ? overlapping(geometry.view()) : geometry.view();
}

Operand draw_expansion(Chooser& choose, const Operands& in) {
  Ints shape = in.shape();
  for (std::int64_t& size : shape) size = size == 1 ? choose.integer(1, 4) : -1;
  return choose.chance(0.7) ? with_dim(std::move(shape), 0, choose.integer(1, 4)) : shape;
}

Value expanded(const Operands& in) {
  const Ints& sizes = in.integers(1);
  require(sizes.size() >= in.rank());
  const std::size_t added = sizes.size() - in.rank();
  Geometry geometry(in);
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    const bool kept = dim >= added && (sizes[dim] == -1 || sizes[dim] == in.shape()[dim - added]);
    if (kept) continue;
    require(sizes[dim] >= 0 && (dim < added || in.shape()[dim - added] == 1));
    dim < added ? geometry.insert(dim, sizes[dim], 0) : geometry.resize(dim, sizes[dim], 0);
  }
  return overlapping(geometry.view());
}

std::int64_t draw_divisor(Chooser& choose, std::int64_t size) {
  std::int64_t divisor = between(choose, 1, size);
  while (size % divisor != 0) --divisor;
  return divisor;
}

// The same elements in another shape. A -1 keeps it right for more of the sizes that later calls bring.
Operand draw_reshape(Chooser& choose, const Operands& in) {
  if (numel(in.shape()) == 0) return Ints(in.shape().rbegin(), in.shape().rend());
  Ints shape = leading(
      in.shape(), static_cast<std::size_t>(choose.integer(0, std::max<std::int64_t>(std::ssize(in.shape()) - 1, 0))));
  for (std::int64_t more = choose.integer(0, 2); more > 0 && shape.size() < 4; --more) {
    shape.push_back(draw_divisor(choose, numel(in.shape()) / numel(shape)));
  }
  shape.push_back(numel(in.shape()) / numel(shape));
  if (choose.chance(0.8)) shape[static_cast<std::size_t>(choose.integer(0, std::ssize(shape) - 1))] = -1;
  return shape;
}

Ints resolved(Ints shape, std::int64_t count) {
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  require(is_sized(shape) && is_affordable(shape));
  if (open != shape.end()) {
    require(numel(shape) > 0);
    *open = count / numel(shape);
  }
  require(numel(shape) == count);
  return shape;
}

Ints new_shape(const Operands& in) { return resolved(in.integers(1), numel(in.shape())); }
Value reshape(const Operands& in) { return reshaped(in.tensor(), new_shape(in), in.modes()); }

Value strict_view(const Operands& in) {
  const Ints shape = new_shape(in);
  std::optional<Ints> strides = view_strides(in.tensor(), shape);
  require(strides.has_value());
  return view_of(in.tensor(), shape, std::move(strides), in.modes());
}

Value flattened(const Operands& in) {
  const std::size_t start = in.absent(1) ? 0 : in.dim(1);
  return reshaped(in.tensor(), joined(leading(in.shape(), start), {numel(after(in.shape(), start))}), in.modes());
}

Operand draw_factors(Chooser& choose, const Operands& in) {
  const std::int64_t divisor = draw_divisor(choose, chosen_size(in));
  return choose.chance(0.5) ? Ints{divisor, -1} : Ints{-1, divisor};
}

Value unflattened(const Operands& in) {
  const Ints factors = resolved(in.integers(2), chosen_size(in));
  require(factors.size() == 2);
  Geometry geometry(in);
  const std::size_t dim = in.dim(1);
  return geometry.insert(dim + 1, factors[1], geometry.stride(dim)).resize(dim, factors[0], factors[1]).view();
}

Value raveled(const Operands& in) {
  return reshaped(made_contiguous(in.tensor(), in.modes()), {numel(in.shape())}, in.modes());
}

Operand draw_window(Chooser& choose, const Operands& in) {
  const std::int64_t count = numel(in.shape());
  const std::int64_t length = between(choose, 1, std::min<std::int64_t>(count, 8));
  return choose.chance(0.4) ? Ints{length}
                            : Ints{between(choose, 1, std::min<std::int64_t>(count / length, 8)), length};
}

Operand draw_window_strides(Chooser& choose, const Operands& in) {
  const Ints& shape = in.integers(1);
  if (shape.size() == 1) return Ints{choose.integer(1, 2 * shape[0] <= numel(in.shape()) ? 2 : 1)};
  return choose.one_of({Ints{shape[1], 1}, Ints{1, shape[0]}, Ints{1, 1}});
}

// Only the memory that a dense tensor covers is certain to be there, and to hold its elements.
Value restrided(const Operands& in) {
  const Ints& shape = in.integers(1);
  const Ints& strides = in.integers(2);
  require(is_dense(in.tensor()) && shape.size() == strides.size() && is_affordable(shape));
  std::int64_t reach = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    require(shape[dim] > 0 && strides[dim] >= 0);
    reach += (shape[dim] - 1) * strides[dim];
  }
  require(reach < numel(in.shape()));
  Tensor result = view_of(in.tensor(), shape, strides, in.modes());
  return is_dense(result) ? result : overlapping(result);
}

Tensor part(const Operands& in) {
  Tensor result = whole_view(in);
  result.dtype = real_part(in.dtype());
  result.bounds = {};
  if (result.strides) {
    for (std::int64_t& stride : *result.strides) stride *= 2;
  }
  return result;
}

Value as_real(const Operands& in) {
  require(!in.tensor().conjugate);
  Tensor result = part(in);
  result.shape.push_back(2);
  if (result.strides) result.strides->push_back(1);
  return result;
}

// Only between integers: the bits of a float depend on how it was rounded.
Value reinterpreted(const Operands& in) {
  Tensor result = whole_view(in);
  result.dtype = in.dtype() == DType::int8 ? DType::uint8 : DType::int8;
  result.bounds = {};
  require(in.get<DType>(1) == result.dtype);
  return result;
}

Operand other_signedness(Chooser& /*choose*/, const Operands& in) {
  return in.dtype() == DType::int8 ? DType::uint8 : DType::int8;
}

}  // namespace

void add_views(Table& table) {
  const Parameter position = drawn_by(along_chosen);
  const Parameter end = one_of({0, -1});
  const Parameter length = integer_up_to(1, chosen_size);
  const Parameters stretch = {dim(), integer_up_to(0, last_position), integer_up_to(1, room_after_start)};
  const Parameters window = {drawn_by(draw_window), drawn_by(draw_window_strides)};
  const Parameter complex = tensor(kComplex);
  const Parameter bytes = tensor({DType::int8, DType::uint8});
  add(table, {Family::view, Rounding::none},
      {
          {"view", "{0}.view({1})", view({}, {drawn_by(draw_reshape)}, strict_view)},
          {"view.dtype", "{0}.view({1})", rule({bytes, drawn_by(other_signedness)}, reinterpreted)},
          {"view_as", "{0}.view_as({0})", view({}, {}, whole_view)},
          {"reshape", "torch.reshape({0}, {1})", view({}, {drawn_by(draw_reshape)}, reshape), kMethod},
          {"flatten", "torch.flatten({0}, start_dim={1})", view({1}, {maybe(dim())}, flattened), kMethod},
          {"ravel", "torch.ravel({0})", view({}, {}, raveled), kMethod},
          {"unflatten", "torch.unflatten({0}, {1}, {2})", view({1}, {dim(), drawn_by(draw_factors)}, unflattened),
           kMethod},
          {"transpose", "torch.transpose({0}, {1}, {2})", view({2}, {dim(), other_dim()}, transposed), kMethod},
          {"t", "torch.t({0})", view({2, 2}, {}, matrix_transposed), kMethod},
          {"mT", "{0}.mT", view({2}, {}, matrix_transposed)},
          {"adjoint", "torch.adjoint({0})", view({2}, {}, adjoint), kMethod},
          {"permute", "torch.permute({0}, {1})", view({2}, {drawn_by(draw_order)}, permuted), kMethod},
          {"movedim", "torch.movedim({0}, {1}, {2})", view({2}, {dim(), other_dim()}, moved), kMethod},
          {"unsqueeze", "torch.unsqueeze({0}, {1})", view({0, 4}, {dim(1)}, unsqueezed), kMethod},
          {"unsqueeze.first", "{0}[None]", view({0, 4}, {}, new_first_dim)},
          {"unsqueeze.last", "{0}[..., None]", view({0, 4}, {}, new_last_dim)},
          {"squeeze", "torch.squeeze({0}, dim={1})", view({1}, {maybe(axes())}, squeezed), kMethod},
          {"atleast_2d", "torch.atleast_2d({0})", view({}, {}, at_least_matrix)},
          {"select", "torch.select({0}, {1}, {2})", view({1}, {dim(), position}, select), kMethod},
          {"select.row", "{0}[{1}]", view({1}, {drawn_by(along_first)}, row)},
          {"select.column", "{0}[..., {1}]", view({1}, {drawn_by(along_last)}, column)},
          {"slice", "{0}[{1}:{2}:{3}]", sliced(1, 0)},
          {"slice.second", "{0}[:, {1}:{2}:{3}]", sliced(2, 1)},
          {"slice.last", "{0}[..., {1}:{2}:{3}]", sliced(1, -1)},
          {"slice.prefix", "{0}[:{1}]", view({1}, {count()}, prefix)},
          {"narrow", "torch.narrow({0}, {1}, {2}, {3})", view({1}, stretch, narrowed), kMethod},
          {"split", "torch.split({0}, {2}, {1})[{3}]", view({1}, {dim(), length, end}, split)},
          {"chunk", "torch.chunk({0}, {2}, {1})[{3}]", view({1}, {dim(), integer(1, 4), end}, chunk)},
          {"tensor_split", "torch.tensor_split({0}, {2}, {1})[{3}]", view({1}, {dim(), integer(1, 3), end}, section)},
          {"unbind", "torch.unbind({0}, {1})[{2}]", view({1}, {short_dim(), position}, unbound)},
          {"diagonal", "torch.diagonal({0}, {3}, {1}, {2})", view({2}, {dim(), other_dim(), integer(-2, 2)}, diagonal),
           kMethod},
          {"unfold", "{0}.unfold({1}, {2}, {3})", view({1, 4}, {dim(), length, integer(1, 4)}, windows)},
          {"expand", "{0}.expand({1})", view({0, 4}, {drawn_by(draw_expansion)}, expanded)},
          {"broadcast_to", "torch.broadcast_to({0}, {1})", view({0, 4}, {drawn_by(draw_expansion)}, expanded), kMethod},
          {"as_strided", "torch.as_strided({0}, {1}, {2})", view({1}, window, restrided), kMethod},
          {"detach", "{0}.detach()", rule({any_size(kAnyDType)}, detached), kNoGrad},
          {"conj", "torch.conj({0})", rule({complex}, conjugate), kMethod},
          {"real", "torch.real({0})", rule({complex}, part)},
          {"imag", "torch.imag({0})", rule({complex}, part)},
          {"view_as_real", "torch.view_as_real({0})", rule({complex}, as_real)},
      });
}

}  // namespace stalemate::operators
