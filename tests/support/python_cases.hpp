// Short ways to write a case of general Python by hand.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/python/row.hpp"
#include "tests/support/small_cases.hpp"

namespace stalemate::python_cases {

inline Operand number(std::int64_t value) { return value; }

inline Statement row(std::vector<Name> results, const std::string& name, std::vector<Operand> operands = {},
                     std::vector<Block> blocks = {}) {
  return {.results = std::move(results),
          .op = std::string(kPythonPrefix) + name,
          .operands = std::move(operands),
          .blocks = std::move(blocks)};
}

inline Statement guarded(Statement statement) {
  statement.spelling = Spelling::guarded;
  return statement;
}

inline Statement three(Name result, const std::string& name = "list") {
  return row({std::move(result)}, name, {number(5), number(6), number(7)});
}

inline Call plain_call() { return small_cases::call_with(small_cases::floats({2})); }

// f(x0), which negates x0, runs the body, and returns that tensor and these results. It is called once.
inline Case returning(const std::vector<Name>& results, const Block& body, Block setup = {}) {
  Case subject = small_cases::case_of({small_cases::unary("v0", "neg", "x0")}, {plain_call()});
  subject.program.main.body.append_range(body);
  subject.program.main.results.append_range(results);
  subject.program.setup = std::move(setup);
  return subject;
}

}  // namespace stalemate::python_cases
