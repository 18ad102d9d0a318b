// Makes a generated case one that a delivery path has something to say about.
#pragma once

#include <string>

#include "corpus/ir/case.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

// The backend to generate for: its cases suit what this path costs, and have the settings that it reads.
std::string backend_like(Path path);

// Puts a valid case on the path, in one of the path's variants, and keeps the part of its history that the path's
// promise covers. It adds calls with other values and, after export, with other sizes in dimensions that it marks
// dynamic. False if the promise does not cover even the first call. A case for the path compile is left as it is.
bool fit_to_path(Case& subject, Path path, Rng& rng);

}  // namespace stalemate
