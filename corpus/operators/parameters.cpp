#include "corpus/operators/parameters.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "corpus/operators/bounds.hpp"
#include "corpus/operators/promotion.hpp"
#include "corpus/operators/tensors.hpp"

namespace stalemate::operators {
namespace {

// Mixed dtypes find promotion bugs, and equal ones keep most programs like real code.
constexpr double kSameDTypeShare = 0.75;

// Some tens of milliseconds in the unvectorised loops that half precision can fall back on.
constexpr std::int64_t kMostMultiplications = 10'000'000;

// Each piece of a dimension that is taken apart becomes a node of the graph.
constexpr std::int64_t kLongestUnrolled = 32;

// Nothing is known of a Ref while proposing, but that it is a number.
Drawn drawn(Operand operand) {
  Value value = std::visit(
      []<class T>(const T& held) -> Value {
        if constexpr (!std::is_convertible_v<T, Value>) {
          return Unknown{};
        } else {
          return held;
        }
      },
      operand);
  return {std::move(operand), std::move(value)};
}

Drawn drawn(Chosen chosen) { return {std::move(chosen.ref), std::move(chosen.tensor)}; }

bool equal(const Value& value, const Operand& literal) {
  return std::visit(
      [&]<class T>(const T& held) {
        if constexpr (!std::is_convertible_v<T, Value>) {
          return false;
        } else {
          return std::holds_alternative<T>(value) && std::get<T>(value) == held;
        }
      },
      literal);
}

bool in_domain(const Tensor& tensor, const Wanted& wanted) {
  if (wanted.domain == Domain::any || numel(tensor.shape) == 0) return true;
  const Bounds bounds = bounds_of(tensor);
  switch (wanted.domain) {
    case Domain::positive:
      return is_finite(bounds) && bounds.low > 0;
    case Domain::unit:
      return within(bounds, 0, 1);
    case Domain::index:
      return within(bounds, 0, static_cast<double>(wanted.bound - 1));
    case Domain::distinct_index:
      return within(bounds, 0, static_cast<double>(wanted.bound - 1)) && (bounds.distinct || numel(tensor.shape) == 1);
    default:
      return is_finite(bounds);
  }
}

bool matches(const Ints& shape, const Ints& pattern) {
  return std::ranges::equal(shape, pattern, [](std::int64_t size, std::int64_t wanted) {
    return wanted == kAnySize || wanted == kAnySmallSize ? size > 0 : size == wanted;
  });
}

bool satisfies(const Value& value, const Wanted& wanted) {
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr || !wanted.dtypes.contains(tensor->dtype)) return false;
  const Ints& shape = tensor->shape;
  if (!wanted.any_size && !is_sized(shape)) return false;
  if (wanted.nonempty && numel(shape) == 0) return false;
  if (wanted.shape) return matches(shape, *wanted.shape) && in_domain(*tensor, wanted);
  if (wanted.broadcasts_with) return broadcasts_to(shape, *wanted.broadcasts_with) && in_domain(*tensor, wanted);
  return std::ssize(shape) >= wanted.min_rank && std::ssize(shape) <= wanted.max_rank && in_domain(*tensor, wanted);
}

Drawn draw_tensor(Chooser& choose, Wanted wanted) {
  if (wanted.shape) {
    const bool distinct = wanted.domain == Domain::distinct_index;
    for (std::int64_t& size : *wanted.shape) {
      if (size != kAnySize && size != kAnySmallSize) continue;
      size = size == kAnySize ? choose.size() : choose.integer(1, 4);
      if (distinct) size = std::min(size, wanted.bound);
    }
    require(is_sized(*wanted.shape) && is_affordable(*wanted.shape));
  }
  if (wanted.broadcasts_with && !is_sized(*wanted.broadcasts_with)) wanted.broadcasts_with.emplace();
  require(!wanted.dtypes.empty());
  require(wanted.bound > 0 || (wanted.domain != Domain::index && wanted.domain != Domain::distinct_index));
  return drawn(choose.tensor(wanted));
}

Parameter fixed(const Wanted& wanted) {
  return {[=](Chooser& choose, const Operands&) { return draw_tensor(choose, wanted); },
          [=](const Value& value, const Operands&) { return satisfies(value, wanted); }};
}

bool is_number(const Value& value, const Operands& /*all*/) { return scalar_kind(value).has_value(); }

bool is_integer(const Value& value, const Operands& /*all*/) { return std::holds_alternative<std::int64_t>(value); }

std::int64_t from_either_end(Chooser& choose, std::int64_t dim, std::size_t rank) {
  return choose.chance(0.3) ? dim - static_cast<std::int64_t>(rank) : dim;
}

}  // namespace

Rule rule(Parameters parameters, Result result) {
  auto propose = [parameters](Chooser& choose) {
    std::vector<Operand> operands;
    std::vector<Value> values;
    try {
      for (const Parameter& parameter : parameters) {
        Drawn next = parameter.draw(choose, Operands(values, {}));
        operands.push_back(std::move(next.operand));
        values.push_back(std::move(next.value));
      }
    } catch (const Refusal&) {
      operands.resize(parameters.size());  // The earlier choices leave none for this one, and `infer` will say so.
    }
    return operands;
  };
  auto infer = [parameters = std::move(parameters), result = std::move(result)](
                   std::span<const Value> values, const Modes& modes) -> std::optional<Value> {
    if (values.size() != parameters.size()) return std::nullopt;
    const Operands in(values, modes);
    try {
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (!parameters[index].accepts(values[index], in)) return std::nullopt;
      }
      return result(in);
    } catch (const Refusal&) {
      return std::nullopt;
    }
  };
  return {std::move(propose), std::move(infer)};
}

Rule forward_only(Rule base) {
  base.infer = [infer = std::move(base.infer)](std::span<const Value> values, const Modes& modes) {
    return Operands(values, modes).recorded() ? std::nullopt : infer(values, modes);
  };
  return base;
}

Rule without_autocast(Rule base) {
  base.infer = [infer = std::move(base.infer)](std::span<const Value> values, const Modes& modes) {
    return modes.autocast ? std::nullopt : infer(values, modes);
  };
  return base;
}

Value same_type(const Operands& in) { return fresh(in.dtype(), in.shape()); }

Value same_elements(const Operands& in) { return fresh(in.dtype(), in.shape(), either(bounds_of(in[0]), exactly(0))); }

bool can_group_normalize(const Operands& in, std::size_t input) {
  return !in.recorded() || in.tensor(input).requires_grad || in.rank(input) < 4 || is_contiguous(in.tensor(input));
}

void limit_work(const Ints& result, std::int64_t terms_each) {
  require(is_affordable(result) && numel(result) * terms_each <= kMostMultiplications);
}

Ints same_shape(const Operands& in) { return in.shape(); }
Ints any_vector(const Operands& /*in*/) { return {kAnySize}; }
std::int64_t first_size(const Operands& in) { return in.size(0); }
std::int64_t chosen_size(const Operands& in) { return in.size_along(1); }

Parameter tensor(DTypeSet dtypes, Ranks ranks, Domain domain) {
  return fixed({.dtypes = dtypes, .min_rank = ranks.low, .max_rank = ranks.high, .domain = domain});
}

Parameter nonempty(DTypeSet dtypes, Ranks ranks, Domain domain) {
  return fixed({.dtypes = dtypes, .min_rank = ranks.low, .max_rank = ranks.high, .nonempty = true, .domain = domain});
}

Parameter any_size(DTypeSet dtypes) { return fixed({.dtypes = dtypes, .any_size = true}); }

Parameter distinct(DTypeSet dtypes) {
  return {[=](Chooser& choose, const Operands&) {
            // Every dtype holds the whole numbers below 100.
            const Ints shape =
                choose.chance(0.5) ? Ints{choose.integer(1, 40)} : Ints{choose.integer(1, 5), choose.integer(1, 20)};
            return draw_tensor(choose,
                               {.dtypes = dtypes, .shape = shape, .domain = Domain::distinct_index, .bound = 100});
          },
          [=](const Value& value, const Operands&) {
            return satisfies(value, {.dtypes = dtypes, .min_rank = 1, .nonempty = true}) &&
                   std::get<Tensor>(value).bounds.distinct;
          }};
}

Parameter dependent(std::function<Wanted(const Operands&)> wanted) {
  auto draw = [wanted](Chooser& choose, const Operands& in) { return draw_tensor(choose, wanted(in)); };
  return {std::move(draw), [wanted = std::move(wanted)](const Value& value, const Operands& in) {
            return satisfies(value, wanted(in));
          }};
}

Parameter shaped(ShapeOf shape, Domain domain) {
  return dependent(
      [=](const Operands& in) { return Wanted{.dtypes = {in.dtype()}, .shape = shape(in), .domain = domain}; });
}

Parameter peer(Domain domain) { return shaped(same_shape, domain); }

Parameter broadcast_peer(Domain domain) {
  return dependent([=](const Operands& in) {
    return Wanted{.dtypes = {in.dtype()}, .broadcasts_with = in.shape(), .domain = domain};
  });
}

Parameter per_channel(Domain domain) {
  return shaped([](const Operands& in) { return Ints{in.size(1)}; }, domain);
}

Parameter indices(ShapeOf shape, IntegerOf bound, Domain domain, DTypeSet dtypes) {
  return dependent([=](const Operands& in) {
    return Wanted{.dtypes = dtypes, .shape = shape(in), .domain = domain, .bound = bound(in)};
  });
}

Parameter mask() {
  return dependent([](const Operands& in) { return Wanted{.dtypes = kBool, .broadcasts_with = in.shape()}; });
}

Parameter constant(Parameter base) {
  base.accepts = [accepts = std::move(base.accepts)](const Value& value, const Operands& in) {
    const auto* tensor = std::get_if<Tensor>(&value);
    return (tensor == nullptr || !tensor->requires_grad) && accepts(value, in);
  };
  return base;
}

Parameter made_to_fit(Parameter base, DTypeSet dtypes, Ints (*shape)(Chooser&), Domain domain) {
  base.draw = [=](Chooser& choose, const Operands&) {
    return draw_tensor(choose, {.dtypes = dtypes, .shape = shape(choose), .domain = domain});
  };
  return base;
}

Parameter other(DTypeSet dtypes, Domain domain) {
  return {[=](Chooser& choose, const Operands& in) {
            const bool same = dtypes.contains(in.dtype()) && choose.chance(kSameDTypeShare);
            return draw_tensor(
                choose,
                {.dtypes = same ? DTypeSet{in.dtype()} : dtypes, .broadcasts_with = in.shape(), .domain = domain});
          },
          [=](const Value& value, const Operands&) { return satisfies(value, {.dtypes = dtypes, .any_size = true}); }};
}

Parameter scalar(Domain domain) {
  return {[=](Chooser& choose, const Operands& in) {
            const DType kind =
                choose.chance(kSameDTypeShare) ? in.dtype() : choose.one_of({DType::int64, DType::float64});
            return drawn(choose.scalar(kind, domain));
          },
          is_number};
}

Parameter scalar_of(DType kind, Domain domain) {
  return {[=](Chooser& choose, const Operands&) { return drawn(choose.scalar(kind, domain)); },
          [=](const Value& value, const Operands&) {
            const std::optional<DType> found = scalar_kind(value);
            return found == kind || (kind == DType::float64 && found == DType::int64);
          }};
}

Parameter element(Domain domain) {
  return {[=](Chooser& choose, const Operands& in) {
            return drawn(choose.scalar(in.dtype(), in.dtype() == DType::uint8 ? Domain::positive : domain));
          },
          [](const Value& value, const Operands& in) {
            const std::optional<DType> kind = scalar_kind(value);
            const DType whole_kind = in.dtype() == DType::boolean ? DType::boolean : DType::int64;
            const bool same_kind = kIntegral.contains(in.dtype()) ? kind == whole_kind : kind != DType::boolean;
            return same_kind && fits(value, in.dtype());
          }};
}

Parameter maybe(Parameter base, double probability) {
  return {[draw = std::move(base.draw), probability](Chooser& choose, const Operands& in) {
            return choose.chance(probability) ? draw(choose, in) : Drawn{};
          },
          [accepts = std::move(base.accepts)](const Value& value, const Operands& in) {
            return std::holds_alternative<None>(value) || accepts(value, in);
          }};
}

Parameter any_of(Parameter first, Parameter second) {
  return {[first = std::move(first.draw), second = std::move(second.draw)](Chooser& choose, const Operands& in) {
            return choose.chance(0.5) ? first(choose, in) : second(choose, in);
          },
          [first = std::move(first.accepts), second = std::move(second.accepts)](
              const Value& value, const Operands& in) { return first(value, in) || second(value, in); }};
}

Parameter flag() { return one_of({None{}, true, false}); }

Parameter integer(std::int64_t low, std::int64_t high) {
  return {[=](Chooser& choose, const Operands&) { return drawn(choose.integer(low, high)); },
          [=](const Value& value, const Operands&) {
            const auto* held = std::get_if<std::int64_t>(&value);
            return held != nullptr && low <= *held && *held <= high;
          }};
}

Parameter integer_up_to(std::int64_t low, IntegerOf high) {
  return {[=](Chooser& choose, const Operands& in) { return drawn(between(choose, low, high(in))); },
          [=](const Value& value, const Operands& in) {
            const auto* held = std::get_if<std::int64_t>(&value);
            return held != nullptr && low <= *held && *held <= high(in);
          }};
}

Parameter one_of(std::vector<Operand> options) {
  auto draw = [options](Chooser& choose, const Operands&) {
    return drawn(options[static_cast<std::size_t>(choose.integer(0, std::ssize(options) - 1))]);
  };
  return {std::move(draw), [options = std::move(options)](const Value& value, const Operands&) {
            return std::ranges::any_of(options, [&](const Operand& option) { return equal(value, option); });
          }};
}

Parameter word(const std::vector<std::string_view>& options) {
  std::vector<Operand> words;
  words.reserve(options.size());
  for (const std::string_view option : options) words.emplace_back(Word{std::string(option)});
  return one_of(std::move(words));
}

Parameter dtype(DTypeSet dtypes) {
  return {[=](Chooser& choose, const Operands&) { return drawn(choose.dtype(dtypes)); },
          [=](const Value& value, const Operands&) {
            return std::holds_alternative<DType>(value) && dtypes.contains(std::get<DType>(value));
          }};
}

Parameter dim(int extra) {
  return {[=](Chooser& choose, const Operands& in) {
            const std::int64_t rank = std::ssize(in.shape()) + extra;
            return drawn(from_either_end(choose, between(choose, 0, rank - 1), static_cast<std::size_t>(rank)));
          },
          [=](const Value& value, const Operands& in) {
            const std::int64_t rank = std::ssize(in.shape()) + extra;
            const auto* held = std::get_if<std::int64_t>(&value);
            return held != nullptr && -rank <= *held && *held < rank;
          }};
}

Parameter short_dim() {
  return {dim().draw, [](const Value& value, const Operands& in) {
            return is_integer(value, in) && in.size(std::get<std::int64_t>(value)) <= kLongestUnrolled;
          }};
}

Parameter other_dim() {
  return {[](Chooser& choose, const Operands& in) {
            const std::int64_t rank = std::ssize(in.shape());
            const auto previous = static_cast<std::int64_t>(in.dim(in.all().size() - 1));
            return drawn(from_either_end(choose, (previous + between(choose, 1, rank - 1)) % rank, in.rank()));
          },
          is_integer};
}

Parameter dims() {
  return {[](Chooser& choose, const Operands& in) {
            Ints chosen = draw_permutation(choose, in.rank());
            chosen.resize(static_cast<std::size_t>(between(choose, 1, std::ssize(chosen))));
            for (std::int64_t& each : chosen) each = from_either_end(choose, each, in.rank());
            return drawn(std::move(chosen));
          },
          [](const Value& value, const Operands&) { return std::holds_alternative<Ints>(value); }};
}

Parameter axes() { return any_of(dim(), dims()); }

Parameter count() {
  return {[](Chooser& choose, const Operands&) {
            return drawn(choose.chance(0.5) ? choose.scalar(DType::int64, Domain::positive) : choose.integer(1, 4));
          },
          [](const Value& value, const Operands& in) {
            return is_integer(value, in) && std::get<std::int64_t>(value) >= 0;
          }};
}

Parameter drawn_by(Operand (*draw)(Chooser&, const Operands&)) {
  return {[=](Chooser& choose, const Operands& in) { return drawn(draw(choose, in)); },
          [](const Value&, const Operands&) { return true; }};
}

std::int64_t between(Chooser& choose, std::int64_t low, std::int64_t high) {
  require(low <= high);
  return choose.integer(low, high);
}

Ints draw_permutation(Chooser& choose, std::size_t count) {
  Ints order(count);
  for (std::size_t index = 0; index < count; ++index) {
    order[index] = static_cast<std::int64_t>(index);
    std::swap(order[index], order[static_cast<std::size_t>(choose.integer(0, order[index]))]);
  }
  return order;
}

Parameters slice_parameters() {
  return {maybe(one_of({0, 1, 1, 2, 3, -1, -2, -9}), 0.6), maybe(one_of({-1, -1, -2, 2, 3, 4, 8, 17, 100}), 0.4),
          maybe(integer(1, 3), 0.4)};
}

std::int64_t slice_length(const Operands& in, std::size_t first, std::int64_t size) {
  const auto clamped = [size](std::int64_t at) { return std::clamp<std::int64_t>(at < 0 ? at + size : at, 0, size); };
  const std::int64_t span = clamped(in.integer_or(first + 1, size)) - clamped(in.integer_or(first, 0));
  const std::int64_t step = in.integer_or(first + 2, 1);
  return (std::max<std::int64_t>(span, 0) + step - 1) / step;
}

std::vector<bool> dims_named(const Operands& in, std::size_t index) {
  std::vector<bool> named(in.rank(), in.absent(index));
  if (in.absent(index)) return named;
  const Ints listed = std::holds_alternative<Ints>(in[index]) ? in.integers(index) : Ints{in.integer(index)};
  require(!listed.empty());
  for (const std::int64_t each : listed) {
    const std::size_t wrapped = wrap_dim(each, in.rank());
    require(!named[wrapped]);
    named[wrapped] = true;
  }
  return named;
}

}  // namespace stalemate::operators
