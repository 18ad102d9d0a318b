// Small written cases for the tests of triage.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate::samples {

inline TensorSpec floats(Ints shape = {4, 6}) {
  return {.shape = std::move(shape), .values = {1.5, -2.0, 3.0, 0.25, 7.0}};
}

inline Statement apply(Name result, std::string op, const std::vector<Name>& reads) {
  Statement statement{.results = {std::move(result)}, .op = std::move(op)};
  for (const Name& name : reads) statement.operands.emplace_back(Ref{name});
  return statement;
}

// f(x0) applies these operators one after another, and is called once.
inline Case chain(const std::vector<std::string>& rows, std::string backend = "inductor") {
  Case subject{.program = {.main = {.name = "f", .parameters = {"x0"}}},
               .options = {.backend = std::move(backend)},
               .history = {Call{.arguments = {floats()}}}};
  Name last = "x0";
  for (const std::string& row : rows) {
    const Name result = "v" + std::to_string(subject.program.main.body.size());
    subject.program.main.body.emplace_back(apply(result, row, {std::exchange(last, result)}));
  }
  subject.program.main.results = {last};
  return subject;
}

inline Case called_again_after(Case subject, Step change) {
  subject.history = {subject.history.front(), std::move(change), subject.history.front()};
  return subject;
}

}  // namespace stalemate::samples
