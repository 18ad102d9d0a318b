#include "corpus/python/sort.hpp"

#include <algorithm>
#include <array>

#include <magic_enum/magic_enum.hpp>

#include "corpus/overloaded.hpp"

namespace stalemate {
namespace {

constexpr auto kPythonsNames = std::to_array<std::pair<std::string_view, Sort>>({{"bool", Sort::boolean},
                                                                                 {"int", Sort::integer},
                                                                                 {"float", Sort::real},
                                                                                 {"str", Sort::text},
                                                                                 {"class", Sort::own_class},
                                                                                 {"enum", Sort::enumeration}});

constexpr Sorts kSetSorts = {Sort::set, Sort::frozenset};

constexpr auto kGroups = std::to_array<std::pair<std::string_view, Sorts>>({
    {"int", {Sort::small, Sort::integer, Sort::item}},
    {"num", kNumberSorts | Sorts{Sort::item}},
    {"item", kScalarSorts},
    {"key", {Sort::small, Sort::boolean, Sort::text, Sort::item}},
    {"seq", kSequenceSorts},
    {"mapping", kMappingSorts},
    {"sets", kSetSorts},
    {"lazy", kLazySorts},
    {"iterable", kSequenceSorts | kMappingSorts | kLazySorts | Sorts{Sort::view}},
    {"sized", kSequenceSorts | kMappingSorts | kSetSorts |
                  Sorts{Sort::view, Sort::bytes, Sort::proxy, Sort::nested, Sort::tensors}},
    {"plain", kPrintableSorts},
    {"mutable", {Sort::list, Sort::dict, Sort::deque, Sort::set, Sort::object}},
    {"any", kPrintableSorts | kSetSorts | kLazySorts |
                Sorts{Sort::view, Sort::function, Sort::own_class, Sort::object, Sort::record, Sort::member}},
});

}  // namespace

std::optional<Sort> sort_named(std::string_view name) {
  const auto* found = std::ranges::find(kPythonsNames, name, &std::pair<std::string_view, Sort>::first);
  return found != kPythonsNames.end() ? found->second : magic_enum::enum_cast<Sort>(name);
}

std::optional<Sorts> sorts_accepted_as(std::string_view name) {
  const auto* found = std::ranges::find(kGroups, name, &std::pair<std::string_view, Sorts>::first);
  return found != kGroups.end() ? found->second : sort_named(name).transform([](Sort sort) { return Sorts{sort}; });
}

std::optional<Sort> sort_of_literal(const Operand& operand) {
  using Found = std::optional<Sort>;
  return std::visit(
      Overloaded{[](const None&) -> Found { return Sort::none; }, [](bool) -> Found { return Sort::boolean; },
                 [](std::int64_t number) -> Found {
                   return number >= -kLargestSmall && number <= kLargestSmall ? Sort::small : Sort::integer;
                 },
                 [](double) -> Found { return Sort::real; }, [](const Word&) -> Found { return Sort::text; },
                 [](const Ints&) -> Found { return Sort::tuple; }, [](const auto&) -> Found { return std::nullopt; }},
      operand);
}

}  // namespace stalemate
