// Reproducers as one file of tests that needs only torch. pytest runs it, and so does `python FILE`.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace stalemate {

struct ExportedTest {
  std::string name;                  // Any bytes. The test gets an identifier of its own that is made from them.
  std::vector<std::string> remarks;  // Any bytes. Each that is not empty becomes a comment.
  std::string script;                // The test passes if this exits 0 in a new interpreter.
};

std::string write_pytest_file(std::span<const ExportedTest> tests);

}  // namespace stalemate
