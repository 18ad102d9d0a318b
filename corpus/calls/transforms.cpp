#include "corpus/calls/transforms.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "corpus/storage/embedded.hpp"

namespace stalemate {
namespace {

std::vector<Transform> read_transforms() {
  constexpr std::string_view kHeading = "\n# transform: ";
  std::vector<Transform> rows;
  for (const auto part : std::views::split(transform_files().front().text, kHeading) | std::views::drop(1)) {
    const std::string_view text(part);
    const std::size_t dot = text.find('.');
    const std::size_t end = text.find('\n');
    const std::string_view name = text.substr(dot + 1, end - dot - 1);
    rows.push_back({.name = fmt::format("{}{}", kTransformPrefix, name),
                    .family = std::string(text.substr(0, dot)),
                    .function = fmt::format("through_{}", name),
                    .python = boost::trim_copy(std::string(text.substr(end)))});
  }
  return rows;
}

}  // namespace

std::span<const Transform> all_transforms() {
  static const std::vector<Transform> rows = read_transforms();
  return rows;
}

const Transform* find_transform(std::string_view name) {
  const auto found = std::ranges::find(all_transforms(), name, &Transform::name);
  return found == all_transforms().end() ? nullptr : &*found;
}

}  // namespace stalemate
