// A reproducer as people paste it in issues: a script that calls torch.compile itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// Runs the script with nothing compiled, and gives a case for each thing that it compiles and calls. `backend` takes
// the place of the script's own. Throws InputError if the script fails before its first such call, or makes none.
std::vector<Case> cases_of_script(Pool& pool, const std::string& file, const std::optional<std::string>& backend);

}  // namespace stalemate
