#include "corpus/validation/program.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/validation/state.hpp"

namespace stalemate::validation {
namespace {

// Checks one function's statements. A name may be read once any statement before it has bound it: whether that binding
// is still in scope is for the reference model to say.
class FunctionChecker {
 public:
  FunctionChecker(const Program& program, const Function& function) : program_(program), function_(function) {}

  void check_function(const Trail& at) {
    check_each(function_.parameters, at / "parameters", [&](const Name& name, const Trail& name_at) {
      require(!is_bound(name), name_at, "{} is a parameter twice", name);
      bind(name, name_at);
    });
    check_block(function_.body, at / "body");
    require(!function_.results.empty(), at / "results", "a function needs a result");
    check_each(function_.results, at / "results", [&](const Name& name, const Trail& name_at) { read(name, name_at); });
  }

  void check_replacement(const Apply& replacement, const Trail& at) {
    bound_.insert(function_.parameters.begin(), function_.parameters.end());
    for (const Statement* statement : statements_of(function_.body)) {
      const auto* apply = std::get_if<Apply>(statement);
      if (apply != nullptr && apply->result == replacement.result) {
        check(replacement, at);
        return;
      }
      if (const Name* target = target_of(*statement)) bound_.emplace(*target);
    }
    require(false, at, "no operator in {} has the result {:.60?}", function_.name, replacement.result);
  }

 private:
  [[nodiscard]] bool is_bound(const Name& name) const { return bound_.contains(name); }

  void read(const Name& name, const Trail& at) const {
    require(is_bound(name) || find_slot(program_, name) != nullptr, at, "there is no variable or slot {:.60?}", name);
  }

  void bind(const Name& name, const Trail& at) {
    check_name(name, at);
    require(find_slot(program_, name) == nullptr, at, "{} is a slot, not a variable", name);
    require(!std::ranges::contains(program_.helpers, name, &Function::name), at, "{} is a helper", name);
    bound_.emplace(name);
  }

  void check_operand(const Operand& operand, const Trail& at) const {
    const auto read_ref = [&](const Ref& ref, const Trail& ref_at) { read(ref.name, ref_at); };
    if (const auto* word = std::get_if<Word>(&operand)) check_word(word->text, "_-,> ", at);
    if (const auto* ints = std::get_if<Ints>(&operand)) check_count(ints->size(), kMaxItems, at);
    if (const auto* ref = std::get_if<Ref>(&operand)) read_ref(*ref, at);
    if (const auto* refs = std::get_if<Refs>(&operand)) check_each(*refs, at / "refs", read_ref);
  }

  void check_operands(const std::vector<Operand>& operands, std::size_t wanted, const Trail& at) const {
    require(operands.size() == wanted, at, "expected {} of them, found {}", wanted, operands.size());
    check_each(operands, at, [&](const Operand& operand, const Trail& each_at) { check_operand(operand, each_at); });
  }

  void check_block(const Block& block, const Trail& at) {
    require(++depth_ <= kMaxNesting, at, "blocks are nested over {} deep", kMaxNesting);
    const auto check_statement = [&](const Statement& statement, const Trail& statement_at) {
      std::visit([&](const auto& form) { check(form, statement_at / form.tag); },
                 static_cast<const StatementVariant&>(statement));
    };
    check_each(block, at, check_statement, kMaxStatements);
    --depth_;
  }

  void check(const Apply& apply, const Trail& at) {
    const Operator* row = find_operator(apply.op);
    require(row != nullptr, at / "op", "there is no operator {:.60?}", apply.op);
    const auto operands = arity(*row, apply.spelling);
    require(operands.has_value(), at / "spelling", "{} has no such spelling", apply.op);
    check_operands(apply.operands, operands.value_or(0), at / "operands");
    bind(apply.result, at / "result");
  }

  void check(const Assign& assign, const Trail& at) {
    check_operand(assign.value, at / "value");
    if (const Slot* slot = find_slot(program_, assign.target)) {
      require(slot->place != Place::default_argument, at / "target", "a default argument is read-only");
    } else {
      bind(assign.target, at / "target");
    }
  }

  void check(const Invoke& invoke, const Trail& at) {
    const auto helper = std::ranges::find_if(
        program_.helpers, [&](const Function& each) { return &each == &function_ || each.name == invoke.helper; });
    require(helper != program_.helpers.end() && &*helper != &function_, at / "helper",
            "there is no earlier helper {:.60?}", invoke.helper);
    check_operands(invoke.operands, helper->parameters.size(), at / "operands");
    bind(invoke.result, at / "result");
  }

  void check(const With& with, const Trail& at) {
    check_context(program_, with.setting, at / "setting");
    check_block(with.body, at / "body");
  }

  void check(const If& branch, const Trail& at) {
    read(branch.condition.name, at / "condition");
    check_block(branch.body, at / "body");
    check_block(branch.otherwise, at / "otherwise");
  }

  void check(const Repeat& loop, const Trail& at) {
    check_operand(loop.count, at / "count");
    if (const auto* count = std::get_if<std::int64_t>(&loop.count)) check_range(*count, 0, kMaxRepeats, at / "count");
    check_block(loop.body, at / "body");
  }

  void check(const Try& attempt, const Trail& at) { check_block(attempt.body, at / "body"); }
  static void check(const SetKnob& setting, const Trail& at) { check_setter(setting, at); }
  static void check(const GraphBreak& /*graph_break*/, const Trail& /*at*/) {}

  const Program& program_;
  const Function& function_;
  std::unordered_set<std::string_view> bound_;
  std::size_t depth_ = 0;
};

void check_helper(const Program& program, const Function& helper, const Trail& at) {
  check_name(helper.name, at / "name");
  require(find_function(program, helper.name) == &helper && find_slot(program, helper.name) == nullptr, at / "name",
          "{} is taken", helper.name);
  require(helper.kind != FunctionKind::module, at / "kind", "only the main function can be a module");
  require(helper.results.size() == 1, at / "results", "a helper has one result");
  const bool opaque = helper.kind == FunctionKind::autograd_function || helper.kind == FunctionKind::custom_op;
  require(!opaque || helper.parameters.size() == 1, at / "parameters", "this kind of helper takes one tensor");
  FunctionChecker(program, helper).check_function(at);
}

void check_user_model(const UserModel& model, const Trail& at) {
  check_prose(model.file, at / "file");
  require(!model.file.empty() && !model.file.contains('/'), at / "file", "{:.60?} is not a file's own name",
          model.file);
  check_word(model.name, "_.", at / "name");
  require(!model.name.empty(), at / "name", "it is empty");
  require(!model.dtype || kFloats.contains(*model.dtype), at / "dtype", "it is not floating");
}

}  // namespace

void check_program(const Program& program, const Trail& at) {
  if (program.model) {
    const Function& main = program.main;
    require(program.slots.empty() && program.helpers.empty() && main.parameters.empty() && main.body.empty() &&
                main.results.empty(),
            at, "a model leaves no room for slots and functions");
    return check_user_model(*program.model, at / "model");
  }
  const std::size_t statements = statements_of(program).size();
  require(statements <= kMaxStatements, at, "its {} statements are over the limit of {}", statements, kMaxStatements);
  check_each(program.slots, at / "slots", [&](const Slot& slot, const Trail& slot_at) {
    check_name(slot.name, slot_at / "name");
    require(find_slot(program, slot.name) == &slot, slot_at / "name", "{} is taken", slot.name);
    check_slot_value(slot, slot.initial, slot_at / "initial");
  });
  check_each(program.helpers, at / "helpers",
             [&](const Function& helper, const Trail& helper_at) { check_helper(program, helper, helper_at); });
  const Trail main_at = at / "main";
  require(program.main.name == kMainFunction, main_at / "name", "the main function is called {:?}", kMainFunction);
  require(program.main.kind == FunctionKind::plain || program.main.kind == FunctionKind::module, main_at / "kind",
          "the main function is plain or a module");
  FunctionChecker(program, program.main).check_function(main_at);
}

void check_twin(const Program& program, const Redefine& twin, const Trail& at) {
  const Function* function = find_function(program, twin.function);
  require(function != nullptr && !program.model, at / "function", "there is no function {:.60?}", twin.function);
  if (twin.replacement) FunctionChecker(program, *function).check_replacement(*twin.replacement, at / "replacement");
}

}  // namespace stalemate::validation
