// The form of general Python: what a case may say, and that it can say nothing else.
#include <algorithm>
#include <regex>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/validation/validation.hpp"
#include "tests/support/python_cases.hpp"

namespace stalemate::python_cases {
namespace {

using testing::HasSubstr;

std::string flaw_of(const Case& subject) { return find_flaw(subject).value_or("none"); }

TEST(PythonForm, SurvivesARoundTripWithItsSetupAndSteps) {
  Case subject = returning({"v1", "v2"}, {guarded(row({"v1", "v2"}, "unpack.star", {Ref{"g0"}}))}, {three("g0")});
  subject.history.insert(subject.history.end(),
                         {stalemate::Run{{row({}, "list.append", {Ref{"g0"}, 1.5})}}, plain_call()});
  EXPECT_EQ(print_case(parse_case(print_case(subject))), print_case(subject));

  Case other = subject;
  other.program.setup = {three("g0", "tuple")};
  EXPECT_NE(fingerprint(other), fingerprint(subject));
}

TEST(PythonForm, RefusesWhatPythonLeavesOpen) {
  const Statement set = three("v1", "set");
  EXPECT_EQ(flaw_of(returning({"v2"}, {set, row({"v2"}, "set.sorted", {Ref{"v1"}})})), "none");
  EXPECT_THAT(flaw_of(returning({"v2"}, {set, row({"v2"}, "list.of", {Ref{"v1"}})})),
              HasSubstr("body[2].operands[0]: a value of this sort does not fit"));
  const Block setup = {row({"g0"}, "class", {}, {{}}), row({"g1"}, "object", {Ref{"g0"}})};
  EXPECT_THAT(flaw_of(returning({"v1"}, {row({"v1"}, "repr", {Ref{"g1"}})}, setup)), HasSubstr("does not fit"));
  EXPECT_THAT(flaw_of(returning({"v1"}, {row({"v1"}, "number.pow", {number(2), number(1000)})})),
              HasSubstr("does not fit"));

  const auto generator = [](Block body) { return row({"v1", "v2"}, "generator.body", {number(1)}, {std::move(body)}); };
  const Statement yield = row({}, "yield", {number(1)});
  EXPECT_EQ(flaw_of(returning({"v2"}, {generator({yield})})), "none");
  const Statement cleaning = row({"v4", "v5"}, "with", {Ref{"v3"}}, {{yield}});
  EXPECT_THAT(flaw_of(returning({"v2"}, {row({"v3"}, "manager", {None{}}), generator({cleaning})})),
              HasSubstr("py.yield cannot stand here"));
}

TEST(PythonForm, NamesTheCauseOfEachMistake) {
  EXPECT_THAT(flaw_of(returning({"v1"}, {row({"v1"}, "eval", {Word{"a"}})})), HasSubstr("no row of general Python"));
  EXPECT_THAT(flaw_of(returning({"v1"}, {row({"v1"}, "list")})), HasSubstr("operands: expected 3 of them, found 0"));
  EXPECT_THAT(flaw_of(returning({"v1"}, {row({"v1"}, "len", {Ref{"v7"}})})),
              HasSubstr("no variable \"v7\" is in scope"));
  EXPECT_THAT(flaw_of(returning({"v1"}, {three("v1"), three("v1")})), HasSubstr("v1 is taken"));
  EXPECT_THAT(flaw_of(returning({}, {row({}, "break", {true})})), HasSubstr("py.break cannot stand here"));
  EXPECT_THAT(flaw_of(returning({}, {row({"v1"}, "class", {}, {{}})})), HasSubstr("py.class cannot stand here"));
  EXPECT_THAT(flaw_of(returning({"v2"}, {row({"v1", "v2"}, "for", {Ints{1}}, {{}})})), HasSubstr("v2 is not in scope"));
  Case exported = returning({"v1"}, {three("v1")});
  exported.options = {.path = Path::exported};
  EXPECT_THAT(flaw_of(exported), HasSubstr("general Python is for the path compile"));
}

// With these two, the names in a script are those that the table spells. tests/fuzz/python_rows_test.cpp runs them.
RC_GTEST_PROP(PythonSandbox, TakesNoTextFromACaseButPlainWordsAndTheRowsOwnChoices, (const std::string& text)) {
  const auto accepts = [](const Statement& statement) { return !find_flaw(returning({}, {statement})); };
  if (accepts(row({"v1"}, "str", {Word{text}}))) RC_ASSERT(std::regex_match(text, std::regex("[A-Za-z0-9_,> -]*")));
  if (accepts(three(text))) RC_ASSERT(std::regex_match(text, std::regex("[a-z][0-9]+")));
  RC_ASSERT(accepts(row({"v1"}, "hasattr.builtin", {number(1), Word{"keys" + text}})) == text.empty());
}

TEST(PythonSandbox, HasNoRowThatTakesANameFromAValueOrOpensANamespace) {
  const std::regex forbidden(
      R"(\b(eval|exec|open|locals|os|subprocess|pickle|importlib|__import__|__builtins__|__globals__|__subclasses__|__closure__)"
      R"(|gi_frame|tb_frame|_getframe|make_dataclass|new_class)\b|\b(get|set|has|del)attr(__)?\(VALUE, VALUE)"
      R"(|(attrgetter|methodcaller)\(VALUE|VALUE\.format|\btype\([^()]*,|= (type|vars)\(VALUE\)\n|\.(__dict__|__code__|__class__)\n)"
      R"(|globals\(\)(?!\["\w+"\] = |\.pop\(")|\bimport (?!math|neg))");
  // These only compare a namespace, hand code from one function to another, make an empty class or set a module's mode.
  const std::regex harmless(
      R"(in VALUE\.__dict__|VALUE\.__code__ = .*|type\("\w+", \((int,|str,)?\), dict\(\)\)|\(\)\.eval\(\))");
  for (const PythonRow& each : all_python_rows()) {
    std::string text;
    for (const RowPiece& piece : each.pieces) {
      const bool is_choice = piece.kind == RowPiece::Kind::operand && !each.operands[piece.index].choices.empty();
      const char* hole = is_choice ? "choice" : "VALUE";
      text += piece.kind == RowPiece::Kind::text ? piece.text : hole;
    }
    text = std::regex_replace(text, harmless, "");
    EXPECT_FALSE(std::regex_search(text, forbidden)) << each.name << ": " << text;
  }
  for (const char* bad : {"VALUE = getattr(VALUE, VALUE)", "VALUE = type(VALUE)\n", "VALUE = VALUE.format(1)"})
    EXPECT_TRUE(std::regex_search(bad, forbidden)) << bad;
}

}  // namespace
}  // namespace stalemate::python_cases
