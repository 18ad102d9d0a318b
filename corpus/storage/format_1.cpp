#include "corpus/storage/format_1.hpp"

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "corpus/ir/form.hpp"
#include "corpus/overloaded.hpp"

namespace stalemate {
namespace format_1 {

// These structs are the format: their tags and the names of their fields are its keys.
// NOLINTBEGIN(misc-use-internal-linkage): PFR reads the names of fields only in types with external linkage.
struct OldStatement;
using OldBlock = std::vector<OldStatement>;

struct Apply {
  static constexpr std::string_view tag = "apply";
  Name result;
  std::string op;
  std::vector<Operand> operands;
  Spelling spelling = Spelling::function;
};

struct Assign {
  static constexpr std::string_view tag = "assign";
  Name target;
  Operand value;
};

struct Invoke {
  static constexpr std::string_view tag = "invoke";
  Name result;
  Name helper;
  std::vector<Operand> operands;
};

struct With {
  static constexpr std::string_view tag = "with";
  SetKnob setting;
  OldBlock body;
};

struct If {
  static constexpr std::string_view tag = "if";
  Ref condition;
  OldBlock body;
  OldBlock otherwise;
};

struct Repeat {
  static constexpr std::string_view tag = "repeat";
  Operand count;
  OldBlock body;
};

struct Try {
  static constexpr std::string_view tag = "try";
  OldBlock body;
};

struct GraphBreak {
  static constexpr std::string_view tag = "graph_break";
};

struct OldStatement {
  static constexpr bool transparent = true;
  std::variant<Apply, Assign, Invoke, SetKnob, With, If, Repeat, Try, GraphBreak> form;
};
// NOLINTEND(misc-use-internal-linkage)

namespace {

Statement migrated(const Apply& old, const std::string& place) {
  Statement apply{.results = {old.result}, .op = old.op, .operands = old.operands, .spelling = old.spelling};
  if (form_of(apply) != Form::apply) json_detail::refuse(place, fmt::format("there is no operator {:?}", old.op));
  return apply;
}

Block migrated(const OldBlock& block, const std::string& place) {
  const auto migrate = Overloaded{
      [&](const Apply& old) { return migrated(old, place); },
      [](const Assign& old) { return assign_statement(old.target, old.value); },
      [](const Invoke& old) { return invoke_statement(old.result, old.helper, old.operands); },
      [](const SetKnob& old) { return set_knob_statement(old); },
      [&](const With& old) { return with_knob_statement(old.setting, migrated(old.body, place)); },
      [&](const If& old) {
        return if_statement(old.condition, migrated(old.body, place), migrated(old.otherwise, place));
      },
      [&](const Repeat& old) { return for_range_statement(old.count, migrated(old.body, place)); },
      [&](const Try& old) { return try_statement(migrated(old.body, place)); },
      [](const GraphBreak&) { return graph_break_statement(); },
  };
  Block statements;
  for (const OldStatement& statement : block) statements.push_back(std::visit(migrate, statement.form));
  return statements;
}

// Null unless there is such a member. Whatever is amiss on the way to a statement is left for the reader to refuse.
Json* member_of(Json* object, const char* key) {
  return object != nullptr && object->contains(key) ? &object->at(key) : nullptr;
}

std::size_t length_of(const Json* array) { return array != nullptr && array->is_array() ? array->size() : 0; }

template <class Old>
void rewrite(Json* json, const std::string& place) {
  if (json == nullptr || json->is_null()) return;
  *json = to_json(migrated(from_json<Old>(*json, place), place), Defaults::omit);
}

}  // namespace
}  // namespace format_1

void migrate_format_1(Json& subject) {
  using namespace format_1;
  Json* program = member_of(&subject, "program");
  Json* helpers = member_of(program, "helpers");
  for (std::size_t index = 0; index < length_of(helpers); ++index) {
    rewrite<OldBlock>(member_of(&helpers->at(index), "body"), fmt::format("program.helpers[{}].body", index));
  }
  rewrite<OldBlock>(member_of(member_of(program, "main"), "body"), "program.main.body");
  Json* history = member_of(&subject, "history");
  for (std::size_t index = 0; index < length_of(history); ++index) {
    rewrite<Apply>(member_of(member_of(&history->at(index), "redefine"), "replacement"),
                   fmt::format("history[{}].redefine.replacement", index));
  }
}

}  // namespace stalemate
