#include "corpus/validation/python.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/validation/operands.hpp"

namespace stalemate::validation {
namespace {

// A name that other forms of statement bind has no sort here. The reference model knows what it holds.
using Scope = std::map<Name, std::optional<Sort>>;

class PythonChecker {
 public:
  explicit PythonChecker(const Case& subject) : subject_(subject) {
    for (const Slot& slot : subject.program.slots) taken_.insert(slot.name);
    for (const Function* function : functions_of(subject.program)) {
      taken_.insert(function->name);
      taken_.insert_range(function->parameters);
    }
    for (const Statement* statement : statements_of(subject.program)) {
      if (!statement->op.starts_with(kPythonPrefix)) taken_.insert_range(statement->results);
    }
  }

  void check(const Trail& at) {
    const Trail program_at = at / "program";
    Scope setup;
    check_block(subject_.program.setup, setup, {}, program_at / "setup");
    Scope main = scope_of_main(setup, at / "history");
    check_main(subject_.program.main.body, main, program_at / "main" / "body");
    for (const Name& result : subject_.program.main.results)
      require(main.contains(result), program_at / "main" / "results", "{} is not in scope", result);
    check_each(
        subject_.history, at / "history",
        [&](const Step& step, const Trail& step_at) {
          Scope own = setup;
          if (const auto* run = std::get_if<Run>(&step)) check_block(run->body, own, {}, step_at / Run::tag / "body");
        },
        kMaxSteps);
  }

 private:
  [[nodiscard]] Scope scope_of_main(const Scope& setup, const Trail& at) const {
    Scope scope = setup;
    for (const Slot& slot : subject_.program.slots) scope[slot.name];
    for (const Name& parameter : subject_.program.main.parameters) scope[parameter];
    for (bool is_first = true; const Call* call : steps_of<Call>(subject_)) {
      for (const auto& [parameter, argument] : std::views::zip(subject_.program.main.parameters, call->arguments)) {
        const auto* ref = std::get_if<Ref>(&argument);
        const auto sort = ref != nullptr && setup.contains(ref->name) ? setup.at(ref->name) : std::nullopt;
        require(is_first || scope[parameter] == sort, at, "the calls pass values of different sorts as {}", parameter);
        scope[parameter] = sort;
      }
      is_first = false;
    }
    return scope;
  }

  void check_main(const Block& block, Scope& scope, const Trail& at) {
    const auto check_one = [&](const Statement& statement, const Trail& statement_at) {
      if (form_of(statement) == Form::python)
        return check_statement(statement, scope, {.compiled = true}, statement_at);
      for (const Name& name : statement.results)
        require(!scope[name], statement_at, "{} holds general Python, and cannot be bound again", name);
      ++depth_;
      for (const Block& inner : statement.blocks) check_main(inner, scope, statement_at / "blocks");
      --depth_;
    };
    check_each(block, at, check_one, kMaxStatements);
  }

  void check_block(const Block& block, Scope& scope, const Enclosure& enclosure, const Trail& at) {
    const auto check_one = [&](const Statement& statement, const Trail& statement_at) {
      check_statement(statement, scope, enclosure, statement_at);
    };
    check_each(block, at, check_one, kMaxStatements);
  }

  void check_statement(const Statement& statement, Scope& scope, const Enclosure& enclosure, const Trail& at) {
    const PythonRow* found = find_python_row(statement.op);
    require(found != nullptr, at / "op", "there is no row of general Python {:.60?}", statement.op);
    const PythonRow& row = *found;
    require(enclosure.admits(row), at / "op", "{} cannot stand here", row.name);
    require(
        statement.spelling == Spelling::function || (statement.spelling == Spelling::guarded && !enclosure.in_class),
        at / "spelling", "{} has no such spelling", row.name);
    require(++statements_ <= kMaxStatements, at, "it is over the limit of {} statements", kMaxStatements);
    const std::vector<ResultHole> results = row.results_when(statement.spelling);
    check_length(statement.results.size(), results.size(), at / "results");
    check_length(statement.operands.size(), row.operands.size(), at / "operands");
    check_length(statement.blocks.size(), row.blocks.size(), at / "blocks");
    check_each(statement.operands, at / "operands", [&](const Operand& operand, const Trail& operand_at) {
      check_operand(operand, row.operands[operand_at.index], scope, operand_at);
    });

    Scope inner = row.blocks.empty() ? Scope{} : scope;
    check_each(statement.results, at / "results", [&](const Name& name, const Trail& name_at) {
      check_name(name, name_at);
      require(taken_.insert(name).second, name_at, "{} is taken", name);
      (results[name_at.index].local ? inner : scope)[name] = results[name_at.index].sort;
    });
    require(++depth_ <= kMaxPythonNesting, at, "blocks are nested over {} deep", kMaxPythonNesting);
    check_each(statement.blocks, at / "blocks", [&](const Block& block, const Trail& block_at) {
      Scope own = inner;
      check_block(block, own, enclosure.inside(row.blocks[block_at.index]), block_at);
    });
    --depth_;
  }

  static void check_length(std::size_t found, std::size_t wanted, const Trail& at) {
    require(found == wanted, at, "expected {} of them, found {}", wanted, found);
  }

  static void check_operand(const Operand& operand, const OperandHole& hole, const Scope& scope, const Trail& at) {
    const auto* word = std::get_if<Word>(&operand);
    if (!hole.choices.empty()) {
      return require(word != nullptr && std::ranges::contains(hole.choices, word->text), at, "expected a word among {}",
                     hole.choices);
    }
    check_literal(operand, at);
    const auto* ref = std::get_if<Ref>(&operand);
    require(ref == nullptr || scope.contains(ref->name), at, "no variable {:.60?} is in scope",
            ref == nullptr ? "" : ref->name);
    const std::optional<Sort> sort = ref != nullptr ? scope.at(ref->name) : sort_of_literal(operand);
    require(!hole.assigned || (ref != nullptr && sort), at, "only a variable of general Python can be assigned here");
    const auto is_accepted = [&](Sort each) { return hole.accepted.contains(each); };
    const std::array foreign = {Sort::boolean, Sort::small, Sort::real, Sort::tensor};
    require(sort ? is_accepted(*sort) : ref != nullptr && std::ranges::any_of(foreign, is_accepted), at,
            "a value of this sort does not fit here");
  }

  const Case& subject_;
  std::set<Name> taken_;
  std::size_t statements_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

void check_python(const Case& subject, const Trail& at) {
  if (!has_python(subject)) return;
  require(!subject.program.model, at / "program", "a model leaves no room for general Python");
  require(subject.options.path == Path::compile, at / "options" / "path", "general Python is for the path compile");
  PythonChecker(subject).check(at);
}

}  // namespace stalemate::validation
