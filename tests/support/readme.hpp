// What README.md tells a new user to type.
#pragma once

#include <string>
#include <vector>

#include "tests/support/binary.hpp"

namespace stalemate {

// What each fenced block of this language holds.
std::vector<std::string> readme_blocks(const std::string& language);

// The lines of its `sh` blocks that call the launcher. `./stalemate test` is left out, since that is what runs the
// tests.
std::vector<std::string> readme_commands();

// Runs one in a shell, in a folder that shows the files of the checkout and keeps the command's output out of it.
// `launcher` takes the place of ./stalemate, and `variables` are assignments for it.
Completed run_as_in_checkout(const std::string& command, const std::string& launcher,
                             const std::string& variables = "");

}  // namespace stalemate
