// Statements of general Python as text.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "corpus/ir/case.hpp"

namespace stalemate {

class PythonWriter {
 public:
  // `spell` gives the text of a literal, or of a name that may be a slot's.
  PythonWriter(const Program& program, std::function<std::string(const Operand&)> spell);

  [[nodiscard]] std::string statement(const Statement& statement) const;
  [[nodiscard]] std::string block(const Block& block) const;

  // The `global` and `nonlocal` statements that a function with this body and these parameters needs.
  [[nodiscard]] std::string declarations(const Block& body, const std::vector<Name>& parameters) const;

  // A class's name begins with a capital.
  [[nodiscard]] std::string name(const Name& name) const;

 private:
  [[nodiscard]] std::string unguarded(const Statement& statement) const;

  std::function<std::string(const Operand&)> spell_;
  std::set<Name> globals_;
  std::set<Name> classes_;
};

// The variables of the setup that are compared, as keyword arguments: "g0=g0, c1=C1".
std::string python_setup_keywords(const Case& subject);

// For what stands outside the main function.
PythonWriter outer_python_writer(const Program& program);

}  // namespace stalemate
