#include "fuzz/check/input_tours.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/value.hpp"
#include "corpus/overloaded.hpp"

namespace stalemate {
namespace {

// Of sizes, numbers or pairs of tensors. A model with more would spend all its time on that one kind of history.
constexpr std::size_t kMostVaried = 4;

// An integer beyond this is an identifier or a sentinel, and arithmetic on it might overflow.
constexpr std::int64_t kLargestCount = std::int64_t{1} << 31;

std::vector<Variation> as_given() { return {}; }

// The second call makes a size dynamic, the third runs that graph on a size that it was not compiled for, and 1 is
// compiled apart.
InputTour tour_of_size(std::string title, std::int64_t size, std::optional<std::int64_t> dim) {
  InputTour tour{.title = std::move(title), .calls = {as_given()}};
  for (const std::int64_t to : {size + 1, size > 2 ? size - 1 : size + 3, std::int64_t{1}}) {
    if (to != size) tour.calls.push_back({Resize{.size = size, .to = to, .dim = dim}, Refill{}});
  }
  return tour;
}

std::int64_t batch_size(const Survey& survey) {
  const auto first = std::ranges::find_if(survey.tensors, [](const TensorInput& each) { return !each.shape.empty(); });
  return first == survey.tensors.end() ? 0 : first->shape.front();
}

InputTour tour_of_values(std::string title, const InputPath& input, const std::vector<Scalar>& values) {
  InputTour tour{.title = std::move(title)};
  for (const Scalar& value : values) tour.calls.push_back({Replace{.input = input, .value = value}});
  return tour;
}

// The second value makes a number dynamic, and the later ones, on either side, show whether it really is.
std::vector<Scalar> values_around(const Scalar& given) {
  return std::visit(Overloaded{[](bool flag) { return std::vector<Scalar>{flag, !flag, flag}; },
                               [](std::int64_t whole) {
                                 const std::int64_t base = std::abs(whole / kLargestCount) > 0 ? 1 : whole;
                                 return std::vector<Scalar>{whole, base + 1, base + 3, base - 1, -base - 2};
                               },
                               [](double real) {
                                 const double base = std::isnormal(real) ? real : 1;
                                 return std::vector<Scalar>{real, base * 1.5, base * 3.5, base / 4, -base};
                               }},
                    given);
}

void add_aliasing_tours(const TensorInput& first, const TensorInput& second, InputTours& tours) {
  const auto sharing = [&](std::optional<std::int64_t> shift) {
    return std::vector<Variation>{Refill{}, Share{.input = second.path, .other = first.path, .shift = shift}};
  };
  const std::vector<Variation> apart = {Refill{}};
  const std::int64_t count = numel(first.shape);
  if (count > 1) {
    tours.push_back({.title = fmt::format("{} overlaps {}", second.path, first.path),
                     .calls = {sharing(1), sharing(count > 2 ? count - 1 : 0), sharing(count), apart}});
  }
  if (first.shape != second.shape) return;
  const std::string title = fmt::format("{} is {}", second.path, first.path);
  tours.push_back({.title = title, .calls = {apart, sharing({}), sharing(1)}});
  tours.push_back({.title = title + " at first", .calls = {sharing({}), apart}});
}

bool is_floating_input(const TensorInput& tensor) {
  const std::optional<DType> dtype = dtype_named(tensor.dtype);
  return dtype && kFloats.contains(*dtype);
}

}  // namespace

// A mask covers the cache and the new tokens, so it grows too.
InputTours growth_tours(const Survey& survey) {
  constexpr std::int64_t kSteps = 3;
  const auto [dim, size, by] = survey.growth;
  if (by == 0) return {};
  InputTour tour{.title = "growing cache", .calls = {as_given()}};
  for (std::int64_t more = 1; more <= kSteps; ++more) {
    std::vector<Variation>& call = tour.calls.emplace_back();
    const auto covers_both = [&](const TensorInput& each) {
      return each.shape.size() > 1 && each.shape.back() == size + by;
    };
    const auto mask = std::ranges::find_if(survey.tensors, covers_both);
    if (mask != survey.tensors.end())
      call.emplace_back(Resize{.size = size + by, .to = size + by + more, .dim = std::ssize(mask->shape) - 1});
    call.emplace_back(Resize{.size = size, .to = size + more, .dim = dim});
  }
  return {tour};
}

InputTours batch_tours(const Survey& survey) {
  const std::int64_t batch = batch_size(survey);
  return batch == 0 ? InputTours{} : InputTours{tour_of_size("batch sizes", batch, 0)};
}

// Dimensions of one size are taken to belong together.
InputTours size_tours(const Survey& survey) {
  std::vector<std::int64_t> sizes;
  for (const TensorInput& tensor : survey.tensors) {
    for (const auto [dim, size] : std::views::enumerate(tensor.shape)) {
      const bool is_batch = dim == 0 && size == batch_size(survey);
      const bool grows = dim == survey.growth.dim && size == survey.growth.size;
      if (size > 1 && !is_batch && !grows && !std::ranges::contains(sizes, size)) sizes.push_back(size);
    }
  }
  InputTours tours;
  for (const std::int64_t size : sizes | std::views::take(kMostVaried)) {
    tours.push_back(tour_of_size(fmt::format("other sizes for {}", size), size, std::nullopt));
  }
  return tours;
}

InputTours number_tours(const Survey& survey) {
  InputTours tours;
  for (const auto& [path, value] : survey.numbers | std::views::take(kMostVaried)) {
    tours.push_back(tour_of_values(fmt::format("values of {}", path), path, values_around(value)));
  }
  return tours;
}

// Zeros come before any other value, which would make the number dynamic.
InputTours edge_number_tours(const Survey& survey) {
  InputTours tours;
  for (const auto& [path, value] : survey.numbers | std::views::take(kMostVaried)) {
    if (std::holds_alternative<bool>(value)) continue;
    if (std::holds_alternative<double>(value)) {
      tours.push_back(tour_of_values(fmt::format("{} from 0.0 to -0.0", path), path, {0.0, -0.0}));
      tours.push_back(tour_of_values(fmt::format("{} from -0.0 to 0.0", path), path, {-0.0, 0.0}));
    }
    tours.push_back(tour_of_values(fmt::format("types of {}", path), path,
                                   {std::int64_t{1}, 1.0, true, std::int64_t{0}, std::int64_t{2}, 2.0}));
  }
  return tours;
}

InputTours aliasing_tours(const Survey& survey) {
  InputTours tours;
  std::size_t pairs = 0;
  for (const auto& [index, second] : std::views::enumerate(survey.tensors)) {
    for (const TensorInput& first : survey.tensors | std::views::take(index)) {
      if (first.dtype == second.dtype && pairs++ < kMostVaried) add_aliasing_tours(first, second, tours);
    }
  }
  return tours;
}

InputTours layout_tours(const Survey& survey) {
  const auto any_has = [&](std::size_t least, std::size_t most) {
    return std::ranges::any_of(survey.tensors, [&](const TensorInput& tensor) {
      return tensor.shape.size() >= least && tensor.shape.size() <= most;
    });
  };
  constexpr auto kAnyRank = std::numeric_limits<std::size_t>::max();
  if (!any_has(1, kAnyRank)) return {};
  InputTour tour{.title = "strides", .calls = {as_given()}};
  const auto add = [&](Layout layout) { tour.calls.push_back({Refill{}, Relayout{layout}}); };
  add(Layout::offset);
  if (any_has(2, kAnyRank)) add(Layout::transposed);
  if (any_has(4, 4)) add(Layout::channels_last);
  add(Layout::sliced);
  return {tour};
}

InputTours gradient_tours(const Survey& survey) {
  std::vector<InputPath> plain;
  for (const TensorInput& tensor : survey.tensors) {
    if (is_floating_input(tensor) && !tensor.requires_grad) plain.push_back(tensor.path);
  }
  if (plain.empty()) return {};
  InputTours tours = {{.title = "inputs that require grad", .calls = {{Refill{}, RequireGrad{}}, as_given()}}};
  if (plain.size() == 1) return tours;
  InputTour& singly = tours.emplace_back("each input requiring grad");
  for (const InputPath& path : plain | std::views::take(kMostVaried))
    singly.calls.push_back({Refill{}, RequireGrad{path}});
  return tours;
}

}  // namespace stalemate
