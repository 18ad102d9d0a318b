// The table of general Python. It is read from corpus/python/rows/, where a row is a heading and a piece of Python:
//
//   list.pop writes: ?item = $list.pop()
//   math.#1 {floor; ceil}: ?int = math.#1($num)
//   for:
//       for ??item in $iterable:
//           LOOP
//
// The heading has a name, flags and variants. Each variant makes a row, with its word in place of #1. A variant
// "word:text" also puts the text in place of #2. A heading that ends with "{" goes on up to "}:". A line "[family]"
// starts a family. In the Python:
//
//   $sort     An operand: a variable or a literal of this sort, or of this group of sorts
//   &sort     An operand that the row assigns: a variable of just this sort
//   $(a|b)    An operand that is one of these pieces of text
//   ?sort     A result, which later statements can read
//   ??sort    A result that only the row's blocks can read, such as a parameter
//   $0, ?0    An earlier operand or result again, by its place
//   BODY      A block, alone on its line. The other kinds are LOOP, CLEANUP, FUNCTION, GENERATOR and MEMBERS
//
// All that a case can reach is what rows spell. So no row may take a name from a value, as getattr($object, $str)
// would, or give access to a namespace, to code or to the class of classes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/python/sort.hpp"

namespace stalemate {

// What a statement's `op` has before the name of a row.
inline constexpr std::string_view kPythonPrefix = "py.";

enum class BlockKind : std::uint8_t {
  body,
  loop,
  cleanup,  // Something runs when it is left, so it must not yield: when that would happen is left open.
  function,
  generator,
  members,  // Of a class.
};

enum class RowFlag : std::uint8_t {
  basic,     // The plainest way to make its sort.
  total,     // It does not raise.
  clean,     // It does not raise, unless an operand is what a failed statement left.
  writes,    // It changes its first operand.
  rare,      // It mostly raises, or Dynamo mostly declines it.
  outside,   // It stands only outside the compiled function.
  protocol,  // It is of use only with the rows that share the part of its name before the dot.
  shadows,   // It hides the builtin that its protocol is named after.
  swaps,     // It makes two thunks. The first reads one of two values, and the second exchanges them.
  member,    // It stands only in a class. The next three stand only inside what they name.
  in_loop,
  in_function,
  in_generator,
};

struct OperandHole {
  Sorts accepted;
  bool assigned = false;
  std::vector<std::string> choices;  // If there are any, the operand is a Word that is one of them.
};

struct ResultHole {
  Sort sort = Sort::outcome;
  bool local = false;
};

struct RowPiece {
  enum class Kind : std::uint8_t { text, operand, result, block };
  Kind kind = Kind::text;
  std::string text;
  std::size_t index = 0;
};

struct PythonRow {
  std::string name;  // With the prefix.
  std::string family;
  std::vector<RowFlag> flags;
  std::vector<OperandHole> operands;
  std::vector<ResultHole> results;
  std::vector<BlockKind> blocks;
  std::vector<RowPiece> pieces;  // The text before a block ends with that block's indentation.

  [[nodiscard]] bool is(RowFlag flag) const;
  [[nodiscard]] std::string_view short_name() const { return std::string_view(name).substr(kPythonPrefix.size()); }
  [[nodiscard]] std::string_view protocol() const { return short_name().substr(0, short_name().find('.')); }

  // The sorts of a statement's results. A guarded statement whose row has no lasting result gets one for its error.
  [[nodiscard]] std::vector<ResultHole> results_when(Spelling spelling) const;
};

std::span<const PythonRow> all_python_rows();
const PythonRow* find_python_row(std::string_view name);

// The row that is flagged as the basic one for this sort, or null.
const PythonRow* basic_row(Sort sort);

// What encloses a statement.
struct Enclosure {
  bool compiled = false;  // It is in the main function.
  bool in_class = false;
  bool in_loop = false;
  bool in_function = false;
  bool in_generator = false;
  bool nested = false;

  [[nodiscard]] Enclosure inside(BlockKind kind) const;
  [[nodiscard]] bool admits(const PythonRow& row) const;
};

}  // namespace stalemate
