// Whole cases of general Python, and edits of them. A result may be invalid, and any of these may throw Invalid.
#pragma once

#include <span>
#include <string>

#include "corpus/ir/case.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

struct PythonRow;

// Many statements on values that the function makes, called once or twice.
Case draw_python_values(Rng& rng, const GeneratorOptions& options);

// A few statements on objects from outside the function, and a history that changes those objects.
Case draw_python_objects(Rng& rng, const GeneratorOptions& options);

// A valid case that has this row and little else, and is called once. For table-wide tests.
Case generate_case_for_python_row(std::uint64_t seed, const PythonRow& row);

// Each of these rows once, in a function that must be traced whole.
Case case_of_python_rows(std::span<const PythonRow* const> rows, const std::string& backend, Rng& rng);

// For a row that swaps: a function that reads its value, and is called before, between and after two swaps.
Case case_of_swapping_row(const PythonRow& row, const std::string& backend, Rng& rng);

void edit_python(Case& subject, Rng& rng, const Usage* usage);

}  // namespace stalemate
