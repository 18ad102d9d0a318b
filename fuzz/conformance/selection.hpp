// Which operators, dtypes and knobs --ops, --dtypes and --knobs select, for `conform` and `fuzz` alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "corpus/operators/operator.hpp"
#include "fuzz/conformance/call_cells.hpp"

namespace stalemate::conformance {

// Each list holds names or shell patterns, as the user typed them. One that begins with "-" or "!" leaves out what it
// matches. A list with no other selects all the rest.
struct Selection {
  std::vector<std::string> ops;  // Operators, families, or single rows such as "sort.values".
  std::vector<std::string> dtypes;
  std::vector<std::string> knobs;  // "none" leaves the knobs' cells out.
};

inline bool is_exclusion(std::string_view typed) { return typed.starts_with('-') || typed.starts_with('!'); }

// Throws InputError for a dtype or a knob that matches nothing. Unlike operators, they need no target.
void require_dtypes_and_knobs(const Selection& selection);

struct Patterns {
  std::vector<std::string> included;
  std::vector<std::string> excluded;

  // Each takes all the names of one thing.
  [[nodiscard]] bool excludes(const std::vector<std::string>& names) const;
  [[nodiscard]] bool selects(const std::vector<std::string>& names) const;
};

class Selector {
 public:
  // Throws InputError for a name that matches nothing.
  Selector(const Selection& typed, const std::vector<CallRow>& calls);

  [[nodiscard]] const Patterns& ops() const { return ops_; }
  [[nodiscard]] bool has_dtype(std::string_view name) const { return dtypes_.selects({std::string(name)}); }
  [[nodiscard]] bool has_knob(std::string_view name) const { return knobs_.selects({std::string(name)}); }

 private:
  Patterns ops_;
  Patterns dtypes_;
  Patterns knobs_;
};

// The names by which --ops can mean it. An operator of the table also stands for its ATen operators and its module.
std::vector<std::string> names_of(const Operator& row);
std::vector<std::string> names_of(const CallRow& row);

// Whether --ops can name it.
inline bool has_cells(const Operator& row) { return is_tensor_operator(row) || row.family == Family::layer; }

}  // namespace stalemate::conformance
