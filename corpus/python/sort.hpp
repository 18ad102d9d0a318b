// What is known of a general Python value without running anything. A sort does not promise a type, since a statement
// that raises leaves the error's name in its results. It keeps out of a row whatever Python leaves open there, such as
// the order of a set or the repr of an object.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "corpus/ir/program.hpp"

namespace stalemate {

enum class Sort : std::uint8_t {
  none,
  boolean,
  small,  // An integer that is safe as an exponent or a count.
  integer,
  real,
  text,
  item,  // What a container holds or a function returns. It is most often a number.
  bytes,
  list,
  tuple,
  dict,
  ordered,
  counter,
  deque,
  range,
  view,
  proxy,
  set,
  frozenset,
  nested,  // A container of containers.
  iterator,
  generator,
  thunk,  // A function of no argument. The next two take one and two.
  function,
  function2,
  own_class,
  object,
  record_type,  // A named tuple's class or a dataclass.
  record,
  enumeration,
  member,
  error,
  manager,
  tensor,
  tensors,
  net,
  array,
  outcome,  // It can only be returned.
};

class Sorts {
 public:
  constexpr Sorts() = default;
  constexpr Sorts(std::initializer_list<Sort> sorts) {
    for (const Sort sort : sorts) bits_ |= std::uint64_t{1} << std::to_underlying(sort);
  }

  [[nodiscard]] constexpr bool contains(Sort sort) const { return ((bits_ >> std::to_underlying(sort)) & 1U) != 0; }
  constexpr Sorts operator|(Sorts other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  std::uint64_t bits_ = 0;
};

inline constexpr Sorts kNumberSorts = {Sort::boolean, Sort::small, Sort::integer, Sort::real};
inline constexpr Sorts kScalarSorts = kNumberSorts | Sorts{Sort::none, Sort::text, Sort::item};
inline constexpr Sorts kMappingSorts = {Sort::dict, Sort::ordered, Sort::counter};
inline constexpr Sorts kSequenceSorts = {Sort::list, Sort::tuple, Sort::deque, Sort::range, Sort::text};
inline constexpr Sorts kLazySorts = {Sort::iterator, Sort::generator};

// Those whose repr is defined, and says all that there is to them.
inline constexpr Sorts kPrintableSorts = kScalarSorts | kSequenceSorts | kMappingSorts | Sorts{Sort::bytes};

// Those that no statement can change, other than by assigning the variable.
inline constexpr Sorts kImmutableSorts =
    kScalarSorts | Sorts{Sort::bytes, Sort::tuple, Sort::range, Sort::frozenset, Sort::enumeration, Sort::member};

// Whether a run can show what such a value is. A function shows what it is only when it is called.
constexpr bool is_comparable(Sort sort) {
  return !Sorts{Sort::thunk, Sort::function, Sort::function2, Sort::manager, Sort::record_type, Sort::enumeration}
              .contains(sort);
}

inline constexpr std::int64_t kLargestSmall = 12;

// The sort that a row calls so, and all that an operand of that name accepts. Some names are for operands alone.
std::optional<Sort> sort_named(std::string_view name);
std::optional<Sorts> sorts_accepted_as(std::string_view name);

// Empty for a name, and for a literal that general Python does not take.
std::optional<Sort> sort_of_literal(const Operand& operand);

}  // namespace stalemate
