#include <limits>
#include <set>
#include <string>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/errors.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "tests/support/stored_cases.hpp"

namespace stalemate {
namespace {

constexpr const char* kEveryOldStatement = "tests/data/cases-format-1/every_statement.json";

// Empty if the case is accepted.
std::string refusal_of_old_case_with(const std::string& pointer, const nlohmann::json& value) {
  nlohmann::json json = nlohmann::json::parse(read_file(kEveryOldStatement));
  json[nlohmann::json::json_pointer(pointer)] = value;
  try {
    write_listing(parse_case(json.dump()));
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Format1, EveryStatementAndATwinMigrate) {
  EXPECT_EQ(print_case(load_case(kEveryOldStatement)), print_case(case_with_every_string()));
}

TEST(Format1, BranchesSpellingsAndDefaultsMigrate) {
  const Statement write{.results = {"x0"}, .op = "neg", .operands = {Ref{"x0"}}, .spelling = Spelling::in_place};
  const Statement loop =
      for_range_statement(std::int64_t{2}, {assign_statement("x1", std::numeric_limits<double>::quiet_NaN())});
  const Case expected{
      .program = {.main = {.name = "f",
                           .parameters = {"x0", "x1"},
                           .body = {if_statement({"x1"}, {write}, {loop}), assign_statement("v0", None{})},
                           .results = {"x0"}}},
      .history = {Redefine{.function = "f"}}};
  EXPECT_EQ(print_case(load_case("tests/data/cases-format-1/branch_and_spelling.json")), print_case(expected));
}

TEST(Format1, NamesThePlaceAndTheCauseOfBadInput) {
  EXPECT_EQ(refusal_of_old_case_with("/program/main/body/3/if/colour", 1),
            "at program.main.body[3].if: unknown field \"colour\"");
  EXPECT_EQ(refusal_of_old_case_with("/history/4/redefine/replacement/op", "assign"),
            "at history[4].redefine.replacement: there is no operator \"assign\"");
  EXPECT_EQ(refusal_of_old_case_with("/program/main/body/0", {{"op", "graph_break"}}),
            "at program.main.body[0]: \"op\" is not known here");
  EXPECT_TRUE(refusal_of_old_case_with("/format", 2).contains("unknown field"));
}

TEST(Format1, AnyValueInAnyPlaceIsRefusedOrIsSafeToEmit) {
  const nlohmann::json leaves = nlohmann::json::parse(read_file(kEveryOldStatement)).flatten();
  std::set<std::string> pointers;
  for (const auto& leaf : leaves.items()) {
    for (nlohmann::json::json_pointer pointer(leaf.key()); !pointer.empty(); pointer.pop_back()) {
      pointers.insert(pointer.to_string());
    }
  }
  for (const std::string& pointer : pointers) {
    for (const nlohmann::json& value : nlohmann::json::parse(R"([null, 1, "s2", [], {}, [{}]])")) {
      EXPECT_NO_THROW(refusal_of_old_case_with(pointer, value)) << pointer << value;
    }
  }
}

// An interrupted conformance run is found again by the fingerprints of its cells.
TEST(Format1, ACaseOfOperatorsAloneKeepsItsFingerprint) {
  EXPECT_EQ(fingerprint(unary_case("abs")), 0xf3318f417fdc984f);
}

}  // namespace
}  // namespace stalemate
