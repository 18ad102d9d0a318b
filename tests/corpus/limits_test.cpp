// A case file is data, of a size that is bounded and costs in proportion.
#include <algorithm>
#include <limits>
#include <string_view>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/storage/codec.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/os/process.hpp"
#include "tests/support/small_cases.hpp"

namespace stalemate {
namespace {

using namespace small_cases;

Case chain_of(int statements, int calls) {
  Block body;
  for (int index = statements - 1; index >= 0; --index) {
    body.emplace_back(unary(fmt::format("v{}", index), "neg", body.empty() ? "x0" : fmt::format("v{}", index + 1)));
  }
  return case_of(std::move(body), std::vector<Step>(calls, call_with(floats({3}))));
}

void expect_refusal(const Case& subject, std::string_view cause) {
  try {
    parse_case(print_case(subject));
    ADD_FAILURE() << "accepted: " << cause;
  } catch (const InputError& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains(cause)) << error.what();
  }
}

TEST(Limits, EachIsReachedAndNoneIsPassed) {
  EXPECT_NO_THROW(parse_case(print_case(chain_of(5000, 1000))));
  expect_refusal(chain_of(5001, 1), "at program: its 5001 statements are over the limit of 5000");
  expect_refusal(chain_of(1, 1001), "at history: its length of 1001 is over the limit of 1000");

  Case subject = chain_of(1, 1);
  subject.history.assign(100, Restart{});
  EXPECT_NO_THROW(parse_case(print_case(subject)));
  subject.history.emplace_back(Redefine{.function = "f"});
  expect_refusal(subject, "101 twins and restarts are over the limit of 100");

  subject.history = {call_with(floats({1 << 13, 1 << 13}))};
  EXPECT_NO_THROW(parse_case(print_case(subject)));
  subject.history = {call_with(floats({1 << 13, (1 << 13) + 1}))};
  expect_refusal(subject, "over the limit of 67108864 elements");
}

// The least of a few runs, in CPU time, so that a busy machine does not count.
double cost_of_reading_and_emitting(const Case& subject) {
  const std::string text = print_case(subject);
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 5; ++run) {
    const double before = own_cpu_s();
    emit_compiled(parse_case(text));
    least = std::min(least, own_cpu_s() - before);
  }
  return least;
}

TEST(Limits, TenTimesTheCaseCostsAboutTenTimesAsMuch) {
  EXPECT_LT(cost_of_reading_and_emitting(chain_of(5000, 1000)), 25 * cost_of_reading_and_emitting(chain_of(500, 100)));
}

// Codec.NoStringCanBecomePython shows that the only free text which reaches Python is a word, in quotes of its own.
TEST(CaseIsData, NoOperatorCanRunOrOpenAWord) {
  for (const Operator& row : all_operators()) {
    for (const char* door :
         {"eval(", "exec(", "getattr(", "import", "open(", "load(", "save(", "from_file(", "system("}) {
      EXPECT_FALSE(row.python.contains(door)) << row.name;
    }
    bool quoted = false;
    for (const char letter : row.python) {
      if (letter == '"' || letter == '\'') quoted = !quoted;
      EXPECT_FALSE(quoted && letter == '{') << row.name << " has an operand inside a string";
    }
  }
}

}  // namespace
}  // namespace stalemate
