#include "corpus/validation/program.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "corpus/calls/direct_call.hpp"
#include "corpus/calls/transforms.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/validation/operands.hpp"
#include "corpus/validation/state.hpp"

namespace stalemate::validation {
namespace {

template <class Item>
void check_length(const std::vector<Item>& items, std::size_t wanted, const Trail& at) {
  require(items.size() == wanted, at, "expected {} of them, found {}", wanted, items.size());
}

// The knob and the value of a statement that has two operands.
SetKnob checked_setting(const Statement& statement, const Trail& at) {
  const Operand& value = statement.operands.back();
  const bool is_ref = std::holds_alternative<Ref>(value);
  require(std::holds_alternative<Word>(statement.operands.front()), at[0], "a knob is named by a word");
  require(std::holds_alternative<Word>(value) || is_ref, at[1],
          "a knob's value is a word, or a ref to an autocast object");
  SetKnob setting = setting_of(statement);
  require(is_ref == names_autocast_object(setting), at[1], "an autocast object is a ref, and any other value a word");
  return setting;
}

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

  void check_replacement(const Statement& replacement, const Trail& at) {
    require(form_of(replacement) == Form::apply, at / "op", "{} is not an operator", replacement.op);
    check_length(replacement.results, 1, at / "results");
    bound_.insert(function_.parameters.begin(), function_.parameters.end());
    for (const Statement* statement : statements_of(function_.body)) {
      if (replaces(replacement, *statement)) return check(replacement, at);
      bound_.insert(statement->results.begin(), statement->results.end());
    }
    require(false, at, "no operator in {} has the result {:.60?}", function_.name, replacement.results.front());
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
    check_literal(operand, at);
    if (const auto* ref = std::get_if<Ref>(&operand)) read_ref(*ref, at);
    if (const auto* refs = std::get_if<Refs>(&operand)) check_each(*refs, at / "refs", read_ref);
  }

  void check_block(const Block& block, const Trail& at) {
    require(++depth_ <= kMaxNesting, at, "blocks are nested over {} deep", kMaxNesting);
    check_each(block, at, [&](const Statement& each, const Trail& each_at) { check(each, each_at); }, kMaxStatements);
    --depth_;
  }

  void check(const Statement& statement, const Trail& at) {
    const FormRow& row = form_row_of(statement);
    require(row.form == Form::direct || (statement.keywords.empty() && !statement.draws), at,
            "only a direct call has keywords and draws");
    if (row.form == Form::python) {
      require(&function_ == &program_.main, at / "op", "general Python cannot stand in a helper");
      return check_each(statement.results, at / "results",
                        [&](const Name& name, const Trail& name_at) { bind(name, name_at); });
    }
    require(row.form != Form::apply || operator_of(statement) != nullptr, at / "op", "there is no operator {:.60?}",
            statement.op);
    require(row.form == Form::apply || statement.spelling == Spelling::function, at / "spelling",
            "{} has no such spelling", statement.op);
    if (row.results) check_length(statement.results, *row.results, at / "results");
    if (row.operands) check_length(statement.operands, *row.operands, at / "operands");
    check_length(statement.blocks, row.blocks, at / "blocks");
    check_form(statement, at);
    check_each(statement.operands, at / "operands", [&](const Operand& operand, const Trail& operand_at) {
      if (operand_at.index >= row.names) check_operand(operand, operand_at);
    });
    check_each(statement.blocks, at / "blocks",
               [&](const Block& block, const Trail& block_at) { check_block(block, block_at); });
    check_each(statement.results, at / "results", [&](const Name& result, const Trail& result_at) {
      const Slot* slot = row.form == Form::assign ? find_slot(program_, result) : nullptr;
      if (slot == nullptr) return bind(result, result_at);
      require(slot->place != Place::default_argument, result_at, "a default argument is read-only");
    });
  }

  // What a form's row leaves open, and the operands that are names.
  void check_form(const Statement& statement, const Trail& at) const {
    const Trail operands_at = at / "operands";
    switch (form_of(statement)) {
      case Form::apply: {
        const auto operands = arity(*operator_of(statement), statement.spelling);
        require(operands.has_value(), at / "spelling", "{} has no such spelling", statement.op);
        return check_length(statement.operands, operands.value_or(0), operands_at);
      }
      case Form::invoke:
        return check_invoke(statement, operands_at);
      case Form::direct:
        return check_direct_call(statement, at);
      case Form::transform:
        require(find_transform(statement.op) != nullptr, at / "op", "there is no transform {:.60?}", statement.op);
        check_invoke(statement, operands_at);
        for (const std::size_t index : {1, 2}) {
          require(is_any<Ref>(statement.operands[index]), operands_at[index], "a transform takes refs");
          check_operand(statement.operands[index], operands_at[index]);
        }
        return;
      case Form::set_knob:
        return check_setter(checked_setting(statement, operands_at), operands_at);
      case Form::with_knob:
        return check_context(program_, checked_setting(statement, operands_at), operands_at);
      case Form::branch:
        require(std::holds_alternative<Ref>(statement.operands.front()), operands_at[0], "a condition is a ref");
        return check_operand(statement.operands.front(), operands_at[0]);
      case Form::for_range:
        if (const auto* count = std::get_if<std::int64_t>(&statement.operands.front()))
          check_range(*count, 0, kMaxRepeats, operands_at[0]);
        return;
      case Form::assign:
      case Form::attempt:
      case Form::graph_break:
      case Form::python:  // See python.hpp.
        return;
    }
  }

  void check_direct_call(const Statement& call, const Trail& at) const {
    const std::optional<std::string> obstacle = why_not_callable(call.op);
    require(!obstacle, at / "op", "{}", obstacle.value_or(""));
    check_keywords(call.keywords, call.operands.size(), at / "keywords");
    const auto* first = call.operands.size() > call.keywords.size() ? std::get_if<Ref>(call.operands.data()) : nullptr;
    const Slot* slot = first == nullptr ? nullptr : find_slot(program_, first->name);
    if (call.op == kModuleCall)
      require(slot != nullptr && slot->place == Place::submodule, at / "operands", "the first is a ref to a submodule");
    if (call.op.starts_with(kMethodPrefix))
      require(first != nullptr && (slot == nullptr || is_any<TensorSpec>(slot->initial)), at / "operands",
              "the first is a ref to a tensor");
  }

  void check_invoke(const Statement& invoke, const Trail& at) const {
    require(!invoke.operands.empty() && std::holds_alternative<Ref>(invoke.operands.front()), at,
            "the first is a ref to a helper");
    const Name& name = helper_of(invoke);
    const auto helper = std::ranges::find_if(
        program_.helpers, [&](const Function& each) { return &each == &function_ || each.name == name; });
    require(helper != program_.helpers.end() && &*helper != &function_, at[0], "there is no earlier helper {:.60?}",
            name);
    check_length(invoke.operands, helper->parameters.size() + 1, at);
  }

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
  check_word(model.optimizer, "", at / "optimizer");
  check_each(model.left_out, at / "left_out", [](const std::string& name, const Trail& name_at) {
    check_prose(name, name_at);
    require(!name.starts_with("torch.") || !why_not_callable(name), name_at, "{:.60?} is no operator", name);
  });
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
