#include "fuzz/blame/needs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/call_needs.hpp"
#include "fuzz/blame/python_needs.hpp"
#include "fuzz/blame/stand_ins.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/changes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

struct ValueClass {
  std::string_view name;
  bool (*holds)(double);
  double ordinary;  // What takes such a value's place, with its sign. Zero stands for the value's own magnitude.
  bool extreme = true;
};

// The bounds of tiny and huge values are near the ends of float16, the narrowest dtype.
constexpr auto kValueClasses = std::to_array<ValueClass>({
    {kNaN, [](double value) { return std::isnan(value); }, 1},
    {kInfinity, [](double value) { return std::isinf(value); }, 2},
    {"a tiny value", [](double value) { return value != 0 && std::abs(value) < 1e-4; }, 0.5},
    {"a huge value", [](double value) { return std::isfinite(value) && std::abs(value) > 1e4; }, 3},
    {"a zero", [](double value) { return value == 0; }, 1, false},
    {"a negative value", [](double value) { return value < 0; }, 0, false},
});

struct DTypeClass {
  std::string_view name;
  DTypeSet members;
  DType ordinary = DType::float32;
};

constexpr auto kDTypeClasses =
    std::to_array<DTypeClass>({{"bool", kBool},
                               {"integers", kIntegers},
                               {"narrow integers", kIntegers - DTypeSet{DType::int64}, DType::int64},
                               {"half precision", kHalves},
                               {"float64", {DType::float64}},
                               {"complex numbers", kComplex},
                               {"wide unsigned integers", kWideUnsigned, DType::int64},
                               {"float8", kFloat8}});

// The number that a Number, an Operand or an Argument holds.
template <class Variant>
std::optional<double> number_in(const Variant& held) {
  if (const auto* whole = std::get_if<std::int64_t>(&held)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&held);
  return real == nullptr ? std::nullopt : std::optional(*real);
}

template <class Variant>
bool is_in(const ValueClass& values, const Variant& held) {
  return number_in(held).transform(values.holds).value_or(false);
}

template <class Variant>
void make_ordinary(const ValueClass& values, Variant& held) {
  if (!is_in(values, held)) return;
  const double before = number_in(held).value_or(0);
  const double after = values.ordinary == 0 ? -before : std::copysign(values.ordinary, before < 0 ? -1 : 1);
  if (std::holds_alternative<double>(held)) {
    held = after;
  } else {
    held = static_cast<std::int64_t>(std::min(after, 0x1p62));
  }
}

// The operands of these are values. Those of the other families are mostly dimensions and sizes.
bool takes_values(const Operator& row) {
  return row.family <= Family::special || row.family == Family::idiom || row.family == Family::python;
}

// The name in "name={index}" of the row's Python, or nothing if that operand is positional.
std::string keyword_of(const Operator& row, std::size_t index) {
  const std::size_t end = row.python.find(fmt::format("={{{}}}", index));
  if (end == std::string_view::npos) return "";
  const std::size_t start = row.python.find_last_of(" (", end) + 1;
  return std::string(row.python.substr(start, end - start + 1));
}

// Prefers a stand-in, through which a wrong operand still reaches the result.
void remove_operator(Case& subject, std::size_t place, bool whole_family) {
  std::vector<Case> others = with_stand_ins(subject, place, StandIn::neutral, 1);
  if (others.empty() && !whole_family) others = with_stand_ins(subject, place, StandIn::same_family, 1);
  subject = others.empty() ? without_apply(subject, place).value_or(subject) : std::move(others.front());
}

void unwrap(Block& body, Statement& statement) {
  splice(body, &statement, statement.blocks.empty() ? Block{} : statement.blocks.front());
}

// By negating it twice, since a compiler drops a plain copy.
void copy_first_operand(Block& body, std::size_t place) {
  constexpr std::size_t kUnusedNumber = 10'000;
  Statement apply = body.at(place);
  const Name negated = fmt::format("v{}", kUnusedNumber + (2 * place));
  const Name copy = fmt::format("v{}", kUnusedNumber + (2 * place) + 1);
  const Operand original = std::exchange(apply.operands.front(), Ref{copy});
  splice(body, &body[place],
         {Statement{.results = {negated}, .op = "neg", .operands = {original}},
          Statement{.results = {copy}, .op = "neg", .operands = {Ref{negated}}}, std::move(apply)});
}

template <class Variation>
void erase_variations(Case& subject) {
  for (Call* call : steps_of<Call>(subject))
    std::erase_if(call->variations, [](const auto& each) { return std::holds_alternative<Variation>(each); });
}

std::string name_of_layout(Layout layout) {
  if (layout == Layout::expanded || layout == Layout::offset) return fmt::format("an {} input", words_of(layout));
  return layout == Layout::conjugate ? "a conjugate input" : "a strided input";
}

// Goes through a case from its end, so that an edit never moves the place of a later edit for the same need.
class NeedFinder {
 public:
  explicit NeedFinder(Case subject) : subject_(std::move(subject)) {}

  PossibleNeeds run() && {
    for (std::size_t place = applies_of(subject_).size(); place-- > 0;) add_apply(place);
    for (const Function* function : functions_of(subject_.program)) add_function(*function);
    for (std::size_t index = 0; const Argument* argument : arguments_of(subject_)) add_argument(*argument, index++);
    add_python();
    add_direct_calls();
    add_unused_results();
    add_shared_operands();
    add_slots();
    add_dtypes();
    add_history();
    add_options();
    return std::move(needs_);
  }

 private:
  void add(NeedKind kind, std::string_view name, Edit edit) {
    needs_[{.kind = kind, .name = std::string(name)}].push_back(std::move(edit));
  }
  void add_construct(std::string_view name, Edit edit) { add(NeedKind::construct, name, std::move(edit)); }

  void add_apply(std::size_t place) {
    const Statement& apply = *applies_of(subject_)[place];
    const Operator& row = *operator_of(apply);
    add(NeedKind::op, need_of(row).name, [=](Case& subject) { remove_operator(subject, place, false); });
    if (const auto phrase = family_phrase(row))
      add(NeedKind::family, *phrase, [=](Case& subject) { remove_operator(subject, place, true); });
    const auto stop_writing = [=](Case& subject) {
      Statement& write = *applies_of(subject)[place];
      if (std::exchange(write.spelling, Spelling::function) == Spelling::out) write.operands.pop_back();
      if (!is_write(write)) return;
      // A program that loses its only operator is not compiled at all, which would pass for a cure.
      Case reading = subject;
      *applies_of(reading)[place] = {.results = write.results, .op = "neg", .operands = {write.operands.front()}};
      subject = is_valid(reading) ? reading : without_apply(subject, place).value_or(subject);
    };
    if (apply.spelling == Spelling::out) add_construct("an out= argument", stop_writing);
    if (is_write(apply) && row.family != Family::python) add_construct("an in-place write", stop_writing);
    for (std::size_t index = 0; index < apply.operands.size(); ++index) add_operand(apply, place, index);
  }

  void add_operand(const Statement& apply, std::size_t place, std::size_t index) {
    const Operator& row = *operator_of(apply);
    const Operand& operand = apply.operands[index];
    const auto editing = [=](auto change) {
      return [=](Case& subject) { change(applies_of(subject)[place]->operands.at(index)); };
    };
    const auto* word = std::get_if<Word>(&operand);
    const std::string name = word != nullptr ? fmt::format("'{}'", word->text) : keyword_of(row, index);
    if (!name.empty() && !std::holds_alternative<None>(operand)) {
      add(NeedKind::argument, name, [=](Case& subject) {
        const Case before = subject;
        applies_of(subject)[place]->operands.at(index) = None{};
        if (!is_valid(subject)) subject = with_simpler_row(before, place).value_or(before);
      });
    }
    for (const ValueClass& values : kValueClasses) {
      if (!is_in(values, operand) || !(values.extreme ? std::holds_alternative<double>(operand) : takes_values(row)))
        continue;
      add(values.extreme ? NeedKind::data : NeedKind::argument,
          values.extreme ? std::string(values.name) : fmt::format("{} as an operand", values.name),
          editing([&values](Operand& held) { make_ordinary(values, held); }));
    }
    if (takes_values(row) && std::holds_alternative<bool>(operand)) {
      add(NeedKind::argument, "a bool as an operand",
          editing([number = std::int64_t{std::get<bool>(operand)}](Operand& held) { held = number; }));
    }
    if (takes_values(row) && (number_in(operand) == 1 || operand == Operand(true))) {
      add(NeedKind::argument, "a one as an operand", editing([](Operand& held) {
            held = std::holds_alternative<double>(held) ? Operand(2.0) : Operand(std::int64_t{2});
          }));
    }
  }

  // The numbers among the operands of statements that no rule says anything about.
  void add_literals(std::vector<Statement*> (*statements_in)(Case&)) {
    const std::vector<Statement*> statements = statements_in(subject_);
    for (std::size_t place = 0; place < statements.size(); ++place) {
      const bool is_call = form_of(*statements[place]) == Form::direct;
      for (std::size_t index = 0; index < statements[place]->operands.size(); ++index) {
        for (const ValueClass& values : kValueClasses) {
          const Operand& operand = statements[place]->operands[index];
          if (!is_in(values, operand)) continue;
          const bool is_data = !is_call || (values.extreme && std::holds_alternative<double>(operand));
          add(is_data ? NeedKind::data : NeedKind::argument,
              is_data ? std::string(values.name) : fmt::format("{} as an operand", values.name),
              [statements_in, place, index, &values](Case& subject) {
                make_ordinary(values, statements_in(subject)[place]->operands[index]);
              });
        }
      }
    }
  }

  void add_python() {
    add_literals(python_statements);
    add_python_needs(subject_, needs_);
  }

  void add_direct_calls() {
    add_literals(direct_calls_of);
    add_call_needs(subject_, needs_);
  }

  void add_function(const Function& function) {
    const auto in_function = [name = function.name](auto change) {
      return [=](Case& subject) { change(*find_function(subject.program, name)); };
    };
    if (function.kind != FunctionKind::plain) {
      add_construct(words_of(function.kind), in_function([](Function& edited) {
                      edited.kind = FunctionKind::plain;
                      edited.gradient_scale = 1;
                    }));
    }
    const std::vector<const Statement*> statements = statements_of(function.body);
    for (std::size_t index = statements.size(); index-- > 0;) {
      add_form(*statements[index],
               in_function([=](Function& edited) { unwrap(edited.body, *statements_of(edited.body).at(index)); }));
    }
  }

  void add_form(const Statement& statement, const Edit& removal) {
    const auto raises = [](const Statement* apply) { return operator_of(*apply)->family == Family::raising; };
    switch (form_of(statement)) {
      case Form::set_knob:
        return add(NeedKind::setter, setting_of(statement).knob, removal);
      case Form::with_knob:
        return add(NeedKind::context, setting_of(statement).knob, removal);
      case Form::branch:
        return add_construct("a branch", removal);
      case Form::for_range:
        return add_construct("a loop", removal);
      case Form::graph_break:
        return add_construct("a graph break", removal);
      case Form::attempt:
        if (std::ranges::any_of(applies_among(statements_of(statement.blocks.front())), raises))
          add_construct(kErrorInsideTry, removal);
        return add_construct("a try block", removal);
      case Form::apply:
      case Form::assign:
      case Form::invoke:
      case Form::direct:
      case Form::transform:
      case Form::python:
        return;
    }
  }

  void add_argument(const Argument& argument, std::size_t index) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    const auto editing = [=](auto change) {
      return [=](Case& subject) { change(std::get<TensorSpec>(*arguments_of(subject)[index])); };
    };
    for (const ValueClass& values : kValueClasses) {
      if (is_in(values, argument))
        add(NeedKind::data, values.name,
            [&values, index](Case& subject) { make_ordinary(values, *arguments_of(subject)[index]); });
      if (tensor == nullptr || tensor->dtype == DType::boolean ||
          std::ranges::none_of(tensor->values, [&](const Number& value) { return is_in(values, value); }))
        continue;
      add(NeedKind::data, values.name, editing([&values](TensorSpec& edited) {
            for (Number& value : edited.values) make_ordinary(values, value);
          }));
    }
    if (tensor == nullptr) return;
    if (tensor->layout != Layout::contiguous)
      add(NeedKind::layout, name_of_layout(tensor->layout),
          editing([](TensorSpec& edited) { edited.layout = Layout::contiguous; }));
    for (const auto& [size, name] : {std::pair{0, "an empty input"}, {1, "a dimension of one"}}) {
      if (!std::ranges::contains(tensor->shape, size)) continue;
      add(NeedKind::layout, name,
          editing([old = size](TensorSpec& edited) { std::ranges::replace(edited.shape, old, 2); }));
    }
    if (tensor->requires_grad)
      add_construct("requires_grad", editing([](TensorSpec& edited) { edited.requires_grad = false; }));
    if (std::ranges::contains(tensor->marks, MarkKind::unbacked, &Mark::kind))
      add_construct("unbacked sizes", editing([](TensorSpec& edited) { edited.marks.clear(); }));
    is_marked_ = is_marked_ ||
                 std::ranges::any_of(tensor->marks, [](const Mark& mark) { return mark.kind != MarkKind::is_static; });
  }

  // What nothing reads may be dropped by a compiler, with its draws and its errors.
  void add_unused_results() {
    const std::set<Name> unread = unread_names(subject_);
    for (const Statement& statement : subject_.program.main.body) {
      if (form_of(statement) != Form::apply || is_write(statement)) continue;
      for (const Name& name : statement.results) {
        if (unread.contains(name))
          add_construct("an unused result", [=](Case& subject) { subject.program.main.results.push_back(name); });
      }
    }
  }

  // A scatter that is done in place overwrites whichever other operand is the same tensor.
  void add_shared_operands() {
    const Block& body = subject_.program.main.body;
    for (std::size_t place = body.size(); place-- > 0;) {
      const Statement& statement = body[place];
      const Operator* row = operator_of(statement);
      if (row == nullptr || is_write(statement) || row->family != Family::scatter ||
          std::ranges::count(statement.operands, statement.operands.front()) < 2)
        continue;
      add_construct("an operand that is used twice",
                    [=](Case& subject) { copy_first_operand(subject.program.main.body, place); });
    }
  }

  void add_slots() {
    for (std::size_t index = 0; index < subject_.program.slots.size(); ++index) {
      const Place place = subject_.program.slots[index].place;
      if (place == Place::global || place == Place::submodule) continue;
      add_construct(words_of(place), [=](Case& subject) { subject.program.slots[index].place = Place::global; });
    }
  }

  void add_dtypes() {
    const std::vector<DType*> dtypes = dtypes_of(subject_);
    const std::optional<UserModel>& model = subject_.program.model;
    for (const DTypeClass& each : kDTypeClasses) {
      for (std::size_t index = 0; index < dtypes.size(); ++index) {
        if (each.members.contains(*dtypes[index]))
          add(NeedKind::dtype, each.name,
              [&each, index](Case& subject) { *dtypes_of(subject)[index] = each.ordinary; });
      }
      if (!model || !each.members.contains(model->dtype.value_or(DType::float32))) continue;
      add(NeedKind::dtype, each.name,
          [uncast = *model](Case& subject) { subject.program.model.emplace(uncast).dtype.reset(); });
    }
  }

  void add_history() {
    for (auto& [name, edits] : changes_in(subject_))
      needs_[{.kind = NeedKind::change, .name = name}] = std::move(edits);
    const auto add_knob = [&](const SetKnob& setting) {
      needs_[{.kind = NeedKind::knob, .name = setting.knob}] = {[name = setting.knob](Case& subject) {
        hold_knob(subject, name, std::string(find_knob(name)->values.front().name));
      }};
    };
    for (const SetKnob* setting : steps_of<SetKnob>(subject_)) add_knob(*setting);
    for (std::size_t number = 0; const Call* call : steps_of<Call>(subject_)) {
      std::ranges::for_each(call->contexts, add_knob);
      add_inputs(*call, number++);
    }
  }

  void add_inputs(const Call& call, std::size_t number) {
    constexpr std::string_view kAliased = "aliased arguments";
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
      const Argument& argument = call.arguments[index];
      if (std::holds_alternative<Same>(argument) || std::holds_alternative<Overlap>(argument))
        add_construct(kAliased, [=](Case& subject) { separate_argument(*steps_of<Call>(subject)[number], index); });
      if (const auto* ref = std::get_if<Ref>(&argument); ref != nullptr && !is_of_setup(subject_.program, argument)) {
        add_construct(kAliased, [=, own = find_slot(subject_.program, ref->name)->initial](Case& subject) {
          steps_of<Call>(subject)[number]->arguments[index] = own;
        });
      }
    }
    for (const Variation& variation : call.variations) {
      if (std::holds_alternative<Share>(variation)) add_construct(kAliased, erase_variations<Share>);
      if (std::holds_alternative<RequireGrad>(variation)) add_construct("requires_grad", erase_variations<RequireGrad>);
      if (std::holds_alternative<Resize>(variation)) add(NeedKind::layout, "a resized input", erase_variations<Resize>);
      if (std::holds_alternative<Replace>(variation)) add(NeedKind::data, "another number", erase_variations<Replace>);
      if (const auto* relayout = std::get_if<Relayout>(&variation))
        add(NeedKind::layout, name_of_layout(relayout->layout), erase_variations<Relayout>);
    }
  }

  void add_options() {
    const CompileOptions& options = subject_.options;
    for (const std::string& name : std::views::keys(options.settings))
      add(NeedKind::setting, name, [=](Case& subject) { subject.options.settings.erase(name); });
    for (const std::string& name : std::views::keys(options.inductor))
      add(NeedKind::setting, name, [=](Case& subject) { subject.options.inductor.erase(name); });
    if (!options.mode.empty())
      add(NeedKind::setting, "the mode " + options.mode, [](Case& subject) { subject.options.mode.clear(); });
    if (options.fullgraph) add_construct("fullgraph", [](Case& subject) { subject.options.fullgraph = false; });
    if (options.strict) add_construct("strict export", [](Case& subject) { subject.options.strict = false; });
    if (options.decomposed)
      add_construct("run_decompositions", [](Case& subject) { subject.options.decomposed = false; });
    if (options.reloaded) add_construct("saving and loading", [](Case& subject) { subject.options.reloaded = false; });
    if (!is_marked_ && !options.dynamic.value_or(turns_dynamic(subject_))) return;
    add_construct(kDynamicShapes, [](Case& subject) {
      subject.options.dynamic = subject.options.path == Path::compile ? std::optional(false) : std::nullopt;
      for (TensorSpec* tensor : tensors_of(subject)) tensor->marks.clear();
    });
  }

  Case subject_;
  PossibleNeeds needs_;
  bool is_marked_ = false;
};

std::vector<Need> forms_of(const Need& need) {
  std::vector<Need> forms = {{.kind = need.kind, .name = need.name}};
  for (const std::string& name : need.also) forms.push_back({.kind = need.kind, .name = name});
  return forms;
}

// Some edits are valid only together, as when two operands must share a dtype. Failing that, each is made if it can be.
Case edited(const Case& subject, const Edits& edits) {
  Case together = subject;
  for (const Edit& edit : edits) edit(together);
  if (is_valid(together)) return together;
  Case singly = subject;
  for (const Edit& edit : edits) {
    Case attempt = singly;
    edit(attempt);
    if (is_valid(attempt)) singly = std::move(attempt);
  }
  return singly;
}

}  // namespace

PossibleNeeds possible_needs(const Case& subject) { return NeedFinder(subject).run(); }

bool has_needs(const PossibleNeeds& possible, std::span<const Need> needs) {
  return std::ranges::all_of(needs, [&](const Need& need) {
    return is_of_compiler(need) ||
           std::ranges::any_of(forms_of(need), [&](const Need& form) { return possible.contains(form); });
  });
}

std::optional<Experiment> without(const Need& need, const Case& subject) {
  if (is_of_compiler(need)) return without_compiler_part(need, subject);
  Case rest = subject;
  for (const Need& form : forms_of(need)) rest = edited(rest, possible_needs(rest)[form]);
  return fingerprint(rest) == fingerprint(subject) ? std::nullopt
                                                   : std::optional(Experiment{.subject = std::move(rest)});
}

Need need_of(const Operator& row) {
  return {.kind = NeedKind::op,
          .name = std::string(row.family == Family::idiom ? row.name : operator_of_row(row.name))};
}

bool is_of_operator(const Need& need) {
  return need.kind == NeedKind::op || need.kind == NeedKind::python || need.kind == NeedKind::family;
}

bool is_of_compiler(const Need& need) {
  return need.kind == NeedKind::memory || need.kind == NeedKind::vector_code || need.kind == NeedKind::pass;
}

bool is_extreme_data(const Need& need) {
  const auto* values = std::ranges::find(kValueClasses, need.name, &ValueClass::name);
  return need.kind == NeedKind::data && values != kValueClasses.end() && values->extreme;
}

}  // namespace stalemate
