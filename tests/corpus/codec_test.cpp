#include "corpus/storage/codec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <rapidcheck.h>

#include "corpus/errors.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/operators/operator.hpp"
#include "fuzz/generation/generator.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "tests/support/stored_cases.hpp"

namespace stalemate {
namespace {

using Json = nlohmann::ordered_json;

// Empty if the text is accepted.
std::string refusal_of(std::string_view text) {
  try {
    parse_case(text);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

Json sample_json() { return Json::parse(print_case(case_with_every_string())); }

std::string sample_with(const std::string& pointer, const Json& value) {
  Json json = sample_json();
  json[Json::json_pointer(pointer)] = value;
  return json.dump();
}

std::vector<Number>& values_of(Case& subject) {
  return std::get<TensorSpec>(std::get<Call>(subject.history[0]).arguments[0]).values;
}

Number after_round_trip(Number number) {
  Case subject = unary_case("abs");
  values_of(subject) = {number};
  subject = parse_case(print_case(subject));
  return values_of(subject).at(0);
}

bool keeps_every_bit(double number) {
  return std::bit_cast<std::uint64_t>(std::get<double>(after_round_trip(number))) ==
         std::bit_cast<std::uint64_t>(number);
}

TEST(Codec, GeneratedCasesSurviveARoundTrip) {
  EXPECT_TRUE(rc::check([] {
    const Case subject = generate_case(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
    const std::string text = print_case(subject);
    const Case parsed = parse_case(text);
    RC_ASSERT(fingerprint(parsed) == fingerprint(subject));
    RC_ASSERT(print_case(parsed) == text);
  }));
}

TEST(Codec, NumbersAreExact) {
  using Limits = std::numeric_limits<double>;
  for (const double edge : {0.0, -0.0, 1.0, 1e22, Limits::denorm_min(), Limits::max(), Limits::infinity(),
                            -Limits::infinity(), Limits::quiet_NaN()}) {
    EXPECT_TRUE(keeps_every_bit(edge)) << edge;
  }
  for (const auto edge : {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_EQ(after_round_trip(edge), Number(edge));
  }
  EXPECT_TRUE(rc::check([] {
    const auto number = std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
    RC_PRE(!std::isnan(number));
    RC_ASSERT(keeps_every_bit(number));
  }));
}

TEST(Codec, PrintsForPeople) {
  Case subject = unary_case("abs");
  values_of(subject).assign(200, 0.125);
  const std::string text = print_case(subject);
  EXPECT_TRUE(text.starts_with("{\n  \"format\": 2,\n")) << text;
  EXPECT_TRUE(text.contains(R"({"results": ["v0"], "op": "abs", "operands": [{"ref": "x0"}]})")) << text;
  EXPECT_FALSE(text.contains("spelling")) << text;
  EXPECT_LT(std::ranges::count(text, '\n'), 40) << text;
  for (const auto line : std::views::split(text, '\n')) EXPECT_LE(line.size(), 120U) << text;
}

TEST(Codec, AcceptsAByteOrderMarkAndCrlf) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : print_case(case_with_every_string())) text += letter == '\n' ? "\r\n" : std::string{letter};
  EXPECT_EQ(fingerprint(parse_case(text)), fingerprint(case_with_every_string()));
}

TEST(Codec, NamesThePlaceAndTheCauseOfBadInput) {
  std::string crowded = "{";
  for (int member = 0; member < 1000; ++member) crowded += fmt::format(R"("k{}": 0, )", member);
  const std::string tensor = "/history/0/call/arguments/0/tensor";
  const std::string body = "/program/main/body";
  const std::vector<std::pair<std::string, std::string>> inputs = {
      {" \n", "empty"},
      {"[]", "no \"format\""},
      {R"({"format": 3, "novelty": 1})", "3 is newer than 2"},
      {R"({"format": 0})", "there is no format 0"},
      {R"({"format": "1"})", "at format: expected a whole number"},
      {R"({"format": 1e999})", "overflow"},
      {"{\n  \"format\": 1,\n  oops\n}", "at line 3, column 3"},
      {R"({"format": 1, "prog)", "cut short"},
      {std::string("\xFF\xFE{\0", 4), "UTF-8"},
      {std::string(1'000'000, '['), "nested over"},
      {std::string(9'000'000, ' '), "over the limit"},
      {crowded, "members"},
      {R"({"format": 1, "history": [], "history": []})", "column 39: the key \"history\" is given twice"},
      {R"({"format": 1.0})", "expected a whole number, found 1.0"},
      {sample_with("/" + std::string(1000, 'k'), 1), "kkk..."},
      {sample_with("/expectations/0/diverges", "dtpye"), "\"dtpye\" is not one of structure, dtype"},
      {sample_with("/expectations/0/since", "2.14"), "covers no version"},
      {sample_with("/options/colour", 1), "at options: unknown field \"colour\""},
      {sample_with(tensor + "/dtype", "float8"), "at history[0].call.arguments[0].tensor.dtype: \"float8\" is not one"},
      {sample_with(tensor + "/shape", {1 << 20, 1 << 20, 0}), "tensor.shape: it is over the limit"},
      {sample_with(tensor + "/shape/0", -1), "tensor.shape[0]: -1 is not between"},
      {sample_with(tensor + "/values", Json::array()), "at least one value"},
      {sample_with(tensor + "/layout", "channels_last"), "tensor.layout"},
      {sample_with(tensor + "/marks/0/dim", 2), "has no dimension 2"},
      {sample_with("/history/0/call/arguments/1/same/argument", 1), "argument 1 is no earlier tensor"},
      {sample_with("/history/0/call/arguments/1", {{"overlap", {{"rows", 1 << 26}}}}), "overlap: it is over the limit"},
      {sample_with("/history/0/call/arguments/3", 1), "expected 3 of them, found 4"},
      {sample_with("/history/1/backward/results/0", 1), "has no result 1"},
      {sample_with("/history/6", sample_json()["history"][1]), "at history[6].backward: no call comes before it"},
      {sample_with("/history", Json(1001, sample_json()["history"][2])), "at history: its length of 1001"},
      {sample_with("/program/helpers/0/body/0/operands/1", 1), "expected 1 of them, found 2"},
      {sample_with("/program/helpers/0/body/0/results/0", "s0"), "s0 is a slot"},
      {sample_with("/program/helpers/0/body/0", sample_json()["program"]["main"]["body"][0]), "no earlier helper"},
      {sample_with(body + "/0/op", "call"), "body[0].op: there is no operator"},
      {sample_with(body + "/0/results/1", "v7"), "body[0].results: expected 1 of them, found 2"},
      {sample_with(body + "/0/operands", Json::array()), "the first is a ref to a helper"},
      {sample_with(body + "/0/spelling", "out"), "invoke has no such spelling"},
      {sample_with(body + "/1/operands/0", 1), "a knob is named by a word"},
      {sample_with(body + "/1/operands/1", nullptr), "a knob's value is a word"},
      {sample_with(body + "/1/operands/1", {{"ref", "off"}}), "any other value a word"},
      {sample_with(body + "/2/operands/1", {{"word", "s2"}}), "an autocast object is a ref"},
      {sample_with(body + "/3/operands/0", true), "a condition is a ref"},
      {sample_with(body + "/3/blocks", Json::array()), "body[3].blocks: expected 2 of them, found 0"},
      {sample_with(body + "/4/operands", Json::array()), "body[4].operands: expected 1 of them, found 0"},
      {sample_with("/history/4/redefine/replacement/op", "assign"), "assign is not an operator"},
      {sample_with("/history/4/redefine/replacement/results", Json::array()), "expected 1 of them, found 0"},
      {sample_with("/program/main/results/0", "v9"), "no variable or slot \"v9\""},
      {sample_with("/program/slots/1/name", "s0"), "s0 is taken"},
  };
  for (const auto& [text, cause] : inputs) {
    EXPECT_TRUE(refusal_of(text).contains(cause)) << "wanted: " << cause << "\nfound: " << refusal_of(text);
  }
}

TEST(Codec, RefusesBlocksNestedDeeperThanPythonAllows) {
  Case subject = unary_case("abs");
  Block& body = subject.program.main.body;
  for (int depth = 1; depth < 16; ++depth) body = {try_statement(body)};
  EXPECT_EQ(refusal_of(print_case(subject)), "");
  body = {try_statement(body)};
  EXPECT_TRUE(refusal_of(print_case(subject)).contains("blocks are nested over 16 deep"));
}

TEST(Codec, DamagedTextIsRefusedOrIsSafeToEmit) {
  const std::string whole = sample_json().dump();
  EXPECT_TRUE(rc::check([&] {
    const auto position = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, whole.size()));
    RC_ASSERT(!refusal_of(whole.substr(0, position)).empty());
    std::string damaged = whole;
    damaged[position] = *rc::gen::elementOf(std::string("0123x-\"[{,\\\n"));
    if (refusal_of(damaged).empty()) RC_ASSERT(!write_listing(parse_case(damaged)).empty());
  }));
}

TEST(Codec, NoStringCanBecomePython) {
  const Json leaves = sample_json().flatten();
  int strings = 0;
  for (const auto& [pointer, leaf] : leaves.items()) {
    // A backend's name may be any line of text, which the emitter quotes.
    if (!leaf.is_string() || pointer == "/options/backend") continue;
    ++strings;
    const bool prose = pointer == "/issue/title" || pointer.starts_with("/issue/signatures");
    for (const char* payload : {"\ninjected()", "\rinjected()", "\"+injected()+\"", "'+injected()+'", ";injected()",
                                R"py(""";injected())py", "\\", "{injected}"}) {
      const std::string text = sample_with(pointer, leaf.get<std::string>() + payload);
      if (prose && refusal_of(text).empty()) {
        EXPECT_FALSE(write_listing(parse_case(text)).contains("injected")) << pointer << payload;
      } else {
        EXPECT_TRUE(refusal_of(text).starts_with("at ")) << pointer << payload;
      }
    }
  }
  EXPECT_GT(strings, 50);
  EXPECT_TRUE(refusal_of(sample_with("/options/settings/injected()", "on")).contains("no setting"));
  for (const char* name : {"exec", "torch", "if", "f", "_0", "V0", ""}) {
    EXPECT_TRUE(refusal_of(sample_with("/program/main/parameters/0", name)).contains("is not a name")) << name;
  }
}

TEST(Codec, NoOperatorHasTheNameOfAForm) {
  for (const Operator& row : all_operators()) EXPECT_EQ(operator_of({.op = std::string(row.name)}), &row) << row.name;
}

TEST(Fingerprint, TellsApartNumbersThatCompareEqual) {
  std::set<std::uint64_t> fingerprints;
  const std::vector<std::vector<Number>> lists = {{0.0}, {-0.0}, {std::int64_t{0}}, {0.0, 0.0}, {0.0, 1.0}, {1.0, 0.0}};
  for (const auto& values : lists) {
    Case subject = unary_case("abs");
    values_of(subject) = values;
    fingerprints.insert(fingerprint(subject));
  }
  EXPECT_EQ(fingerprints.size(), lists.size());
}

}  // namespace
}  // namespace stalemate
