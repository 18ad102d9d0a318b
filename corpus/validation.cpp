#include "corpus/validation.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/delivery.hpp"
#include "corpus/expectations.hpp"
#include "corpus/knobs.hpp"
#include "corpus/layers.hpp"
#include "corpus/operator.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/settings.hpp"
#include "corpus/walk.hpp"

namespace stalemate {
namespace {

// Each limit is at least ten times what the generator makes, unless it gives another reason.
constexpr std::size_t kMaxStatements = 5000;
constexpr std::size_t kMaxSteps = 1000;
// Each twin and each restart has the program written out again.
constexpr std::size_t kMaxRewrites = 100;
constexpr std::size_t kMaxItems = 1000;  // In any other list, a tensor's values aside.
constexpr std::size_t kMaxNesting = 16;  // Python itself refuses 20 nested blocks.
constexpr std::size_t kMaxRank = 16;
constexpr std::int64_t kMaxElements = std::int64_t{1} << 26U;  // 256 MB of float32.
constexpr std::int64_t kMaxRepeats = 1000;
constexpr std::int64_t kMaxLayerSize = 4096;
constexpr std::size_t kMaxWordLength = 100;
constexpr std::size_t kMaxTextLength = 1000;

struct Flaw : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The way down from the case to one of its parts. It lives on the stack, and is spelled out only for a flaw.
struct Trail {
  const Trail* parent = nullptr;
  std::string_view field;  // Empty for an element of a list.
  std::size_t index = 0;

  Trail operator/(std::string_view name) const { return {.parent = this, .field = name}; }
  Trail operator[](std::size_t position) const { return {.parent = this, .index = position}; }

  [[nodiscard]] std::string text() const {
    if (parent == nullptr) return "";
    const std::string above = parent->text();
    if (field.empty()) return fmt::format("{}[{}]", above, index);
    return fmt::format("{}{}{}", above, above.empty() ? "" : ".", field);
  }
};

// A string from the case is always formatted as {:.60?}: quoted, escaped and cut short.
template <class... Details>
void require(bool holds, const Trail& at, fmt::format_string<const Details&...> cause, const Details&... details) {
  if (!holds) throw Flaw(fmt::format("at {}: {}", at.text(), fmt::format(cause, details...)));
}

void check_count(std::size_t count, std::size_t limit, const Trail& at) {
  require(count <= limit, at, "its length of {} is over the limit of {}", count, limit);
}

void check_range(std::int64_t number, std::int64_t low, std::int64_t high, const Trail& at) {
  require(low <= number && number <= high, at, "{} is not between {} and {}", number, low, high);
}

template <class Item, class Check>
void check_each(const std::vector<Item>& items, const Trail& at, Check check, std::size_t limit = kMaxItems) {
  check_count(items.size(), limit, at);
  for (std::size_t index = 0; index < items.size(); ++index) check(items[index], at[index]);
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return is_digit(letter) || is_lower(letter) || (letter >= 'A' && letter <= 'Z') || punctuation.contains(letter);
  });
}

void check_name(const Name& name, const Trail& at) {
  check_count(name.size(), kMaxWordLength, at);
  require(name.size() > 1 && is_lower(name[0]) && std::all_of(name.begin() + 1, name.end(), is_digit), at,
          "{:.60?} is not a name: one lower-case letter and then digits", name);
}

void check_word(const std::string& word, std::string_view punctuation, const Trail& at) {
  check_count(word.size(), kMaxWordLength, at);
  require(is_made_of(word, punctuation), at, "{:.60?} may hold only letters, digits and {:?}", word, punctuation);
}

// Prose stays on one line, so that it cannot leave a comment or move a terminal's cursor.
void check_prose(const std::string& text, const Trail& at) {
  check_count(text.size(), kMaxTextLength, at);
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; };
  require(std::ranges::none_of(text, is_control), at, "{:.60?} holds a control character", text);
}

void check_shape(const Ints& shape, const Trail& at) {
  std::int64_t elements = 1;
  const auto check_size = [&](std::int64_t size, const Trail& size_at) {
    check_range(size, 0, kMaxElements, size_at);
    elements *= std::max<std::int64_t>(size, 1);
    require(elements <= kMaxElements, at, "it is over the limit of {} elements", kMaxElements);
  };
  check_each(shape, at, check_size, kMaxRank);
}

bool suits_layout(const TensorSpec& tensor) {
  switch (tensor.layout) {
    case Layout::transposed:
      return tensor.shape.size() >= 2;
    case Layout::sliced:
    case Layout::expanded:
      return !tensor.shape.empty();
    case Layout::channels_last:
      return tensor.shape.size() == 4;
    case Layout::conjugate:
      return kComplex.contains(tensor.dtype);
    case Layout::contiguous:
    case Layout::offset:
      break;
  }
  return true;
}

void check_tensor(const TensorSpec& tensor, const Trail& at) {
  const auto rank = std::ssize(tensor.shape);
  check_shape(tensor.shape, at / "shape");
  require(!tensor.values.empty(), at / "values", "a tensor needs at least one value");
  require(suits_layout(tensor), at / "layout", "it does not suit a {} tensor of rank {}", name_of(tensor.dtype), rank);
  require(!tensor.requires_grad || (kFloats | kComplex).contains(tensor.dtype), at / "requires_grad",
          "{} has no gradient", name_of(tensor.dtype));
  check_each(tensor.marks, at / "marks", [&](const Mark& mark, const Trail& mark_at) {
    require(mark.dim >= 0 && mark.dim < rank, mark_at, "a tensor of rank {} has no dimension {}", rank, mark.dim);
  });
}

// What both a call and a slot may hold.
void check_data(const Argument& data, const Trail& at) {
  if (const auto* tensor = std::get_if<TensorSpec>(&data)) check_tensor(*tensor, at / TensorSpec::tag);
  if (const auto* container = std::get_if<Container>(&data)) {
    require(!container->items.empty(), at, "a container needs at least one item");
    check_count(container->items.size(), kMaxItems, at);
  }
}

template <class... Alternatives>
bool is_any(const Argument& argument) {
  return (std::holds_alternative<Alternatives>(argument) || ...);
}

void check_slot_value(const Slot& slot, const Argument& value, const Trail& at) {
  require(!is_any<Same, Overlap, Ref>(value), at, "only a call can pass this");
  check_data(value, at);
  if (const auto* layer = std::get_if<Layer>(&value)) {
    require(find_layer_type(layer->type) != nullptr, at, "there is no layer {:.60?}", layer->type);
    check_range(layer->size, 1, kMaxLayerSize, at / Layer::tag / "size");
  }
  const auto* tensor = std::get_if<TensorSpec>(&value);
  require(slot.place != Place::parameter || (tensor != nullptr && kFloats.contains(tensor->dtype)), at,
          "a parameter holds a floating tensor");
  require(slot.place != Place::buffer || tensor != nullptr, at, "a buffer holds a tensor");
  require(slot.place != Place::submodule || is_any<Layer>(value), at, "a submodule holds a layer");
  require(is_any<AutocastObject>(value) == is_any<AutocastObject>(slot.initial), at,
          "a slot holds an autocast object always or never");
}

const Slot& slot_named(const Program& program, const Name& name, const Trail& at) {
  const Slot* slot = find_slot(program, name);
  require(slot != nullptr, at, "there is no slot {:.60?}", name);
  return *slot;
}

const Knob& knob_of(const SetKnob& setting, const Trail& at) {
  const Knob* knob = find_knob(setting.knob);
  require(knob != nullptr, at, "there is no knob {:.60?}", setting.knob);
  require(find_value(*knob, setting.value) != nullptr, at, "{} has no value {:.60?}", knob->name, setting.value);
  return *knob;
}

void check_setter(const SetKnob& setting, const Trail& at) {
  require(!knob_of(setting, at).setter.empty(), at, "{} can only be a context", setting.knob);
}

void check_context(const Program& program, const SetKnob& setting, const Trail& at) {
  if (names_autocast_object(setting)) {
    require(is_any<AutocastObject>(slot_named(program, setting.value, at).initial), at, "{} holds no autocast object",
            setting.value);
  } else {
    require(!knob_of(setting, at).context.empty(), at, "{} cannot be a context", setting.knob);
  }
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

const TensorSpec& earlier_tensor(std::span<const Argument> earlier, std::size_t index, const Trail& at) {
  require(index < earlier.size() && is_any<TensorSpec>(earlier[index]), at, "argument {} is no earlier tensor", index);
  return std::get<TensorSpec>(earlier[index]);
}

void check_overlap(const Overlap& overlap, const TensorSpec& base, const Trail& at) {
  require(base.layout == Layout::contiguous && !base.shape.empty() && !base.requires_grad, at,
          "its base must be contiguous, of rank 1 or more, and without requires_grad");
  check_range(overlap.start, 0, kMaxElements, at / "start");
  check_range(overlap.rows, 0, kMaxElements, at / "rows");
  Ints shape = base.shape;
  shape.front() = overlap.start + overlap.rows;
  check_shape(shape, at);
}

void check_variation(const Variation& variation, const Trail& at) {
  constexpr std::int64_t kMaxSeed = std::numeric_limits<std::uint32_t>::max();  // NumPy's.
  constexpr std::int64_t kMaxSize = std::numeric_limits<std::int64_t>::max();   // The user's own tensors decide.
  std::visit(Overloaded{[&](const Redraw& redraw) { check_range(redraw.seed, 0, kMaxSeed, at); }, [](const Refill&) {},
                        [&](const Resize& resize) {
                          check_range(resize.size, 1, kMaxSize, at);
                          require(resize.to >= 0 && (resize.to - std::int64_t{kMaxItems}) / 4 <= resize.size, at,
                                  "it grows too much");
                        },
                        [&](const Relayout& relayout) {
                          require(relayout.layout != Layout::expanded && relayout.layout != Layout::conjugate, at,
                                  "this layout would change the elements");
                        },
                        [&](const Share& share) {
                          check_prose(share.input, at);
                          check_prose(share.other, at);
                          check_range(share.shift.value_or(0), 0, kMaxSize, at);
                        },
                        [&](const auto& of_one_input) { check_prose(of_one_input.input, at); }},
             variation);
}

void check_call(const Program& program, const Call& call, const Trail& at) {
  require(program.model || call.variations.empty(), at / "variations", "only a user's model has them");
  check_each(call.variations, at / "variations", check_variation, kMaxNesting);
  require(call.arguments.size() == program.main.parameters.size(), at / "arguments", "expected {} of them, found {}",
          program.main.parameters.size(), call.arguments.size());
  check_each(call.arguments, at / "arguments", [&](const Argument& argument, const Trail& argument_at) {
    const auto earlier = std::span(call.arguments).first(argument_at.index);
    require(!is_any<Layer, AutocastObject>(argument), argument_at, "only a slot can hold this");
    check_data(argument, argument_at);
    if (const auto* ref = std::get_if<Ref>(&argument)) slot_named(program, ref->name, argument_at);
    if (const auto* same = std::get_if<Same>(&argument)) earlier_tensor(earlier, same->argument, argument_at);
    if (const auto* overlap = std::get_if<Overlap>(&argument)) {
      check_overlap(*overlap, earlier_tensor(earlier, overlap->argument, argument_at), argument_at / Overlap::tag);
    }
  });
  check_each(
      call.contexts, at / "contexts",
      [&](const SetKnob& setting, const Trail& setting_at) { check_context(program, setting, setting_at); },
      kMaxNesting);
}

void check_backward(const Program& program, const Backward& backward, const Trail& at) {
  require(program.model || !backward.results.empty(), at, "it needs a result to start from");
  check_each(backward.results, at, [&](std::size_t result, const Trail& result_at) {
    require(result < program.main.results.size(), result_at, "the main function has no result {}", result);
  });
}

void check_twin(const Program& program, const Redefine& twin, const Trail& at) {
  const Function* function = find_function(program, twin.function);
  require(function != nullptr && !program.model, at / "function", "there is no function {:.60?}", twin.function);
  if (twin.replacement) FunctionChecker(program, *function).check_replacement(*twin.replacement, at / "replacement");
}

void check_history(const Program& program, const std::vector<Step>& history, const Trail& at) {
  const std::size_t rewrites = std::ranges::count_if(history, [](const Step& step) {
    return std::holds_alternative<Redefine>(step) || std::holds_alternative<Restart>(step);
  });
  require(rewrites <= kMaxRewrites, at, "its {} twins and restarts are over the limit of {}", rewrites, kMaxRewrites);
  bool called = false;
  const auto check_step = Overloaded{
      [&](const Call& call, const Trail& step_at) {
        check_call(program, call, step_at);
        called = true;
      },
      [&](const Backward& backward, const Trail& step_at) {
        require(called, step_at, "no call comes before it in this process");
        check_backward(program, backward, step_at / "results");
      },
      [](const SetKnob& setting, const Trail& step_at) { check_setter(setting, step_at); },
      [&](const SetSlot& set, const Trail& step_at) {
        check_slot_value(slot_named(program, set.slot, step_at / "slot"), set.value, step_at / "value");
      },
      [&](const ChangeModule& change, const Trail& step_at) {
        require(has_module(program), step_at, "there is no module");
        require(!program.model || (change.change != ModuleChange::cast && change.change != ModuleChange::hook), step_at,
                "a user's model cannot be changed in this way");
      },
      [&](const Redefine& twin, const Trail& step_at) { check_twin(program, twin, step_at); },
      [&](const Restart&, const Trail&) { called = false; },
      [](const Reset&, const Trail&) {},
      [](const ReloadArtifacts&, const Trail&) {},
  };
  check_each(
      history, at,
      [&](const Step& step, const Trail& step_at) {
        std::visit([&](const auto& form) { check_step(form, step_at / form.tag); }, step);
      },
      kMaxSteps);
}

void check_options(const CompileOptions& options, const Trail& at) {
  require(!options.backend.empty(), at / "backend", "it is empty");
  check_word(options.backend, "_", at / "backend");
  const CompileOptions fitting = on_path(options, options.path);
  const std::string_view path = name_of(options.path);
  require(fitting.backend == options.backend, at / "backend", "the path {} has no backend to choose", path);
  require(fitting.strict == options.strict, at / "strict", "the path {} does not export", path);
  require(fitting.reloaded == options.reloaded, at / "reloaded", "the path {} has no such variant", path);
  for (const auto& [name, value] : options.settings) {
    const Setting* setting = find_setting(name);
    require(setting != nullptr, at / "settings", "there is no setting {:.60?}", name);
    require(std::ranges::contains(setting->values, value, &KnobValue::name), at / "settings", "{} has no value {:.60?}",
            name, value);
  }
}

void check_expectation(const Expectation& expectation, const Trail& at) {
  const auto check_bound = [](const std::string& bound, const Trail& bound_at) {
    check_count(bound.size(), kMaxWordLength, bound_at);
    require(bound.empty() || is_release(bound), bound_at, "{:.60?} is not a version such as \"2.10.0\"", bound);
  };
  check_bound(expectation.since, at / "since");
  check_bound(expectation.until, at / "until");
  static const std::string kinds = fmt::to_string(fmt::join(kKindNames, ", "));
  const auto& [since, until, diverges] = expectation;
  require(since.empty() || until.empty() || std::is_lteq(compare_versions(since, until)), at,
          "it covers no version, because {} is after {}", since, until);
  require(diverges.empty() || std::ranges::contains(kKindNames, diverges), at / "diverges", "{:.60?} is not one of {}",
          diverges, kinds);
}

void check_issue(const KnownIssue& issue, const Trail& at) {
  check_prose(issue.title, at / "title");
  check_count(issue.upstream.size(), kMaxTextLength, at / "upstream");
  const bool on_the_web = issue.upstream.starts_with("https://") || issue.upstream.starts_with("http://");
  require(issue.upstream.empty() || (on_the_web && is_made_of(issue.upstream, ":/.-_~#?&=%+")), at / "upstream",
          "{:.60?} is not a web link", issue.upstream);
  check_each(issue.signatures, at / "signatures", check_prose);
}

}  // namespace

std::optional<std::string> find_flaw(const Case& subject) {
  const Trail root;
  try {
    check_program(subject.program, root / "program");
    check_options(subject.options, root / "options");
    check_history(subject.program, subject.history, root / "history");
    check_each(subject.expectations, root / "expectations", check_expectation);
    if (subject.issue) check_issue(*subject.issue, root / "issue");
  } catch (const Flaw& flaw) {
    return flaw.what();
  }
  return std::nullopt;
}

}  // namespace stalemate
