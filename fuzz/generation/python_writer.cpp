#include "fuzz/generation/python_writer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/program_builder.hpp"
#include "fuzz/generation/usage.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {
namespace {

// A row of a family that the case does not favour, against one of a family that it does.
constexpr double kOtherFamily = 0.02;
constexpr double kRareRow = 0.1;
// A case has few protocols, and each has few rows.
constexpr double kProtocolRow = 8;
// Among the rows that can make an operand.
constexpr double kBasicRow = 12;
constexpr int kDeepestBlock = 2;
constexpr int kDeepestOperand = 3;
constexpr int kRowTries = 8;

// Those that run code when they are used.
constexpr Sorts kActiveSorts = {Sort::iterator,  Sort::generator, Sort::thunk,  Sort::function,
                                Sort::function2, Sort::own_class, Sort::object, Sort::manager};

bool share_any(const std::set<Name>& one, const std::set<Name>& other) {
  return std::ranges::any_of(one, [&](const Name& name) { return other.contains(name); });
}

// The first operand that is a value, or null.
const OperandHole* first_value_of(const PythonRow& row) {
  const auto hole = std::ranges::find_if(row.operands, [](const OperandHole& each) { return each.choices.empty(); });
  return hole == row.operands.end() ? nullptr : &*hole;
}

bool works_on(const PythonRow& row, Sort sort) {
  const OperandHole* hole = first_value_of(row);
  return hole != nullptr && hole->accepted.contains(sort);
}

bool is_foreign_sort(Sort sort) { return kNumberSorts.contains(sort) || sort == Sort::tensor; }

}  // namespace

PythonStatementWriter::PythonStatementWriter(Case& subject, Rng& rng, const Usage* usage, double outside)
    : subject_(subject), rng_(rng), usage_(usage), outside_(outside), taken_(names_in(subject.program)) {
  for (const Statement* statement : python_statements(subject)) {
    taken_.insert_range(statement->results);
    const PythonRow& row = *find_python_row(statement->op);
    if (row.is(RowFlag::protocol)) protocols_.insert(row.protocol());
    if (!row.is(RowFlag::basic) && rng_.chance(0.3)) families_.insert(row.family);
  }
  choose_families();
  for (const Statement& statement : subject.program.setup) note(statement, setup_, setup_);
  note_foreign_variables();
  for (const Statement& statement : subject.program.main.body) {
    if (form_of(statement) == Form::python) note(statement, visible_in({.home = {.scope = &main_}}), main_);
  }
}

// A family is as likely as it is large.
void PythonStatementWriter::choose_families() {
  for (auto count = rng_.between(2, 4); count > 0; --count)
    families_.insert(all_python_rows()[rng_.below(all_python_rows().size())].family);
  const auto of_protocols =
      all_python_rows() | std::views::filter([](const PythonRow& row) { return row.is(RowFlag::protocol); }) |
      std::views::transform([](const PythonRow& row) { return &row; }) | std::ranges::to<std::vector>();
  if (!protocols_.empty() || !(families_.contains(of_protocols.front()->family) || rng_.chance(outside_ / 3))) return;
  std::vector<double> weights;
  for (const PythonRow* row : of_protocols) weights.push_back(usage_ == nullptr ? 1 : usage_->weight_of(*row));
  for (auto count = rng_.between(1, 2); count > 0; --count)
    protocols_.insert(of_protocols[rng_.weighted(weights) % weights.size()]->protocol());
}

void PythonStatementWriter::note(const Statement& statement, const Scope& visible, Scope& scope) {
  std::set<Name> reached;
  const std::set<Name> mentions = mentions_of(statement);
  bool may_be_error = statement.spelling == Spelling::guarded;
  for (const Variable& variable : visible) {
    if (!mentions.contains(variable.name)) continue;
    reached.insert_range(variable.reached);
    may_be_error |= variable.may_be_error;
  }
  const std::vector<ResultHole> holes = find_python_row(statement.op)->results_when(statement.spelling);
  for (const auto& [name, hole] : std::views::zip(statement.results, holes)) {
    if (hole.local) continue;
    if (hole.sort == Sort::list || hole.sort == Sort::deque) growable_.insert(name);
    Variable variable{
        .name = name, .sort = hole.sort, .may_be_error = may_be_error || hole.sort == Sort::item, .assignable = true};
    if (!kImmutableSorts.contains(hole.sort)) variable.reached = reached;
    variable.reached.insert(name);
    scope.push_back(std::move(variable));
  }
}

// The parameters, and the numbers and tensors that the other forms of statement leave.
void PythonStatementWriter::note_foreign_variables() {
  const Call& call = *steps_of<Call>(subject_).front();
  const std::map<Name, Sort> sorts = sorts_of(subject_);
  for (const auto& [name, argument] : std::views::zip(subject_.program.main.parameters, call.arguments)) {
    if (!sorts.contains(name)) continue;
    main_.push_back(*std::ranges::find(setup_, std::get<Ref>(argument).name, &Variable::name));
    main_.back().name = name;
  }
  Interpreter interpreter(subject_.program);
  interpreter.begin_call(call);
  if (!interpreter.run(subject_.program.main.body)) throw Invalid("the function raises before its end");
  for (const auto* variables : {&interpreter.slots(), &interpreter.variables()}) {
    for (const auto& [name, value, origin] : *variables) {
      const std::optional<Sort> sort = sort_of_value(value);
      if (sort && !sorts.contains(name)) main_.push_back({.name = name, .sort = *sort});
    }
  }
}

double PythonStatementWriter::weight_of(const PythonRow& row) const {
  double weight = row.is(RowFlag::rare) ? kRareRow : 1;
  if (row.is(RowFlag::protocol)) weight *= protocols_.contains(row.protocol()) ? kProtocolRow : 0;
  return weight * (usage_ == nullptr ? 1 : usage_->weight_of(row));
}

template <class Weight>
const PythonRow* PythonStatementWriter::draw_row(const Enclosure& enclosure, Weight weight) {
  std::vector<double> weights;
  weights.reserve(all_python_rows().size());
  for (const PythonRow& row : all_python_rows()) {
    const double own = enclosure.admits(row) ? static_cast<double>(weight(row)) : 0;
    weights.push_back(own == 0 ? 0 : own * weight_of(row));
  }
  const std::size_t index = rng_.weighted(weights);
  return index < weights.size() ? &all_python_rows()[index] : nullptr;
}

PythonStatementWriter::Scope PythonStatementWriter::visible_in(const Context& context) const {
  Scope visible = setup_;
  if (context.home.scope != &setup_) visible.append_range(*context.home.scope);
  visible.append_range(context.locals);
  return visible;
}

Name PythonStatementWriter::fresh_name(const Context& context, bool local) {
  const bool lasts = context.home.scope == &setup_ && !local && !context.enclosure.nested;
  const char letter = lasts ? rng_.one_of({'g', 'g', 'c'}) : 'v';
  std::size_t number = taken_.size();
  while (!taken_.insert(fmt::format("{}{}", letter, number)).second) ++number;
  return fmt::format("{}{}", letter, number);
}

void PythonStatementWriter::write() {
  const auto weight = [&](const PythonRow& row) {
    if (row.is(RowFlag::basic) || (row.is(RowFlag::outside) && row.is(RowFlag::writes))) return 0.0;
    return row.is(RowFlag::protocol) || families_.contains(row.family) ? 1 : kOtherFamily;
  };
  for (int tries = 0; tries < kRowTries; ++tries) {
    if (write_into_function(*draw_row({}, weight))) return;
  }
}

bool PythonStatementWriter::write_into_function(const PythonRow& row) {
  if (!write(row)) return false;
  if (!row.is(RowFlag::outside)) return true;
  const Variable made = setup_.back();
  const PythonRow* user =
      draw_row({.compiled = true}, [&](const PythonRow& each) { return works_on(each, made.sort); });
  return user != nullptr && write(*user, made.name);
}

bool PythonStatementWriter::write(const PythonRow& row, const std::optional<Name>& target) {
  if (row.is(RowFlag::protocol)) protocols_.insert(row.protocol());
  if (!Enclosure{}.admits(row)) {
    wanted_inside_ = &row;
    return write(*std::ranges::find_if(all_python_rows(), [&](const PythonRow& outer) {
      return Enclosure{}.admits(outer) &&
             std::ranges::any_of(outer.blocks, [&](BlockKind kind) { return Enclosure{}.inside(kind).admits(row); });
    }));
  }
  Function& main = subject_.program.main;
  const bool compiled = !row.is(RowFlag::outside);
  const Context context{
      .home = {compiled ? &main.body : &subject_.program.setup, compiled ? &main_ : &setup_, compiled},
      .enclosure = {.compiled = compiled}};
  const std::size_t known = main_.size();
  const bool written = append(row, context, target);
  for (const Variable& variable : main_ | std::views::drop(known)) {
    if (is_comparable(variable.sort) && !std::ranges::contains(main.parameters, variable.name))
      main.results.push_back(variable.name);
  }
  return written;
}

bool PythonStatementWriter::append(const PythonRow& row, const Context& context, const std::optional<Name>& target) {
  std::optional<Statement> statement = draw_statement(row, context, target);
  if (!statement) return false;
  note(*statement, visible_in(context), *context.home.scope);
  context.home.block->push_back(std::move(*statement));
  return true;
}

std::optional<Statement> PythonStatementWriter::draw_statement(const PythonRow& row, Context context,
                                                               std::optional<Name> target) {
  Statement statement{.op = row.name};
  for (const OperandHole& hole : row.operands) {
    std::optional<Operand> operand;
    if (!hole.choices.empty()) {
      operand = Word{rng_.pick(hole.choices)};
    } else if (const std::optional<Name> given = std::exchange(target, std::nullopt)) {
      operand = Ref{*given};
      note_use(*given, context);
    } else {
      operand = draw_operand(row, hole, context);
    }
    if (!operand) return std::nullopt;
    statement.operands.push_back(std::move(*operand));
  }
  // An error that nothing catches makes Dynamo give the whole function back to Python.
  const bool may_raise = !row.is(RowFlag::total) && !row.is(RowFlag::clean);
  if (may_raise && !context.guarded) statement.spelling = Spelling::guarded;
  context.guarded |= may_raise;
  for (const ResultHole& hole : row.results_when(statement.spelling)) {
    statement.results.push_back(fresh_name(context, hole.local));
    if (hole.local)
      context.locals.push_back({.name = statement.results.back(), .sort = hole.sort, .may_be_error = true});
  }
  for (const BlockKind kind : row.blocks) statement.blocks.push_back(draw_block(kind, context));
  return statement;
}

template <class Weight>
void PythonStatementWriter::add_to(Block& block, Context& context, Weight weight) {
  const PythonRow* row = draw_row(context.enclosure, weight);
  std::optional<Statement> statement = row == nullptr ? std::nullopt : draw_statement(*row, context, std::nullopt);
  if (!statement) return;
  note(*statement, visible_in(context), context.locals);
  block.push_back(std::move(*statement));
}

void PythonStatementWriter::add_members(Block& block, Context& context) {
  for (const std::string_view protocol : protocols_) {
    if (rng_.chance(0.85)) add_to(block, context, [&](const PythonRow& row) { return row.protocol() == protocol; });
  }
  for (auto count = rng_.between(protocols_.empty() ? 1 : 0, 2); count > 0; --count)
    add_to(block, context, [](const PythonRow& row) { return !row.is(RowFlag::protocol); });
}

// What a block is for is most often an effect, or a way out of it.
double PythonStatementWriter::weight_in_block(const PythonRow& row, int depth) const {
  if (row.is(RowFlag::basic) || (!row.blocks.empty() && depth >= kDeepestBlock)) return 0;
  if (row.is(RowFlag::in_loop) || row.is(RowFlag::in_function) || row.is(RowFlag::in_generator)) return kProtocolRow;
  return (row.is(RowFlag::writes) ? 3 : 1) * (families_.contains(row.family) ? 1 : kOtherFamily);
}

Block PythonStatementWriter::draw_block(BlockKind kind, Context context) {
  const bool is_deep = context.enclosure.nested;
  context.enclosure = context.enclosure.inside(kind);
  context.guarded |= kind == BlockKind::function || kind == BlockKind::generator;
  if (kind == BlockKind::loop) context.iterated.insert_range(context.used);
  Block block;
  if (wanted_inside_ != nullptr && context.enclosure.admits(*wanted_inside_)) {
    const PythonRow* wanted = std::exchange(wanted_inside_, nullptr);
    add_to(block, context, [wanted](const PythonRow& row) { return &row == wanted; });
  }
  if (kind == BlockKind::members) {
    add_members(block, context);
    return block;
  }
  for (auto count = rng_.between(0, is_deep ? 1 : 2); count > 0; --count, ++context.depth) {
    const int depth = context.depth + static_cast<int>(is_deep);
    // A method that uses a protocol may call itself without end, and where that is stopped is left open.
    const bool in_method = std::ranges::contains(context.locals, Sort::object, &Variable::sort);
    add_to(block, context, [&](const PythonRow& row) {
      return in_method && row.is(RowFlag::protocol) ? 0 : weight_in_block(row, depth);
    });
  }
  if (kind == BlockKind::function)
    add_to(block, context, [](const PythonRow& row) { return row.short_name() == "return"; });
  return block;
}

std::set<Name> PythonStatementWriter::lists_of(const Variable& variable) const {
  return variable.reached | std::views::filter([&](const Name& name) { return growable_.contains(name); }) |
         std::ranges::to<std::set>();
}

void PythonStatementWriter::note_use(const Name& name, Context& context) const {
  const Scope visible = visible_in(context);
  const Variable& variable = *std::ranges::find(visible, name, &Variable::name);
  context.used.merge(lists_of(variable));
  if (kActiveSorts.contains(variable.sort)) context.grown.merge(lists_of(variable));
}

std::optional<Operand> PythonStatementWriter::draw_operand(const PythonRow& row, const OperandHole& hole,
                                                           Context& context) {
  const auto fits = [&](const Variable& variable) {
    if (!hole.accepted.contains(variable.sort) || (hole.assigned && !variable.assignable) ||
        (row.is(RowFlag::clean) && variable.may_be_error))
      return false;
    const std::set<Name> lists = lists_of(variable);
    return !share_any(lists, context.iterated) &&
           !share_any(lists, kActiveSorts.contains(variable.sort) ? context.used : context.grown);
  };
  Scope fitting = visible_in(context);
  std::erase_if(fitting, std::not_fn(fits));

  std::optional<Operand> operand;
  std::optional<Operand> literal = hole.assigned ? std::nullopt : draw_literal(hole.accepted);
  const bool is_scalar = literal && !hole.accepted.contains(Sort::list);
  // The latest variables are the likeliest, so that one statement works on what another has made or changed.
  if (!fitting.empty() && rng_.chance(is_scalar && context.locals.empty() ? 0.45 : 0.7))
    operand = Ref{fitting[std::max(rng_.below(fitting.size()), rng_.below(fitting.size()))].name};
  if (!operand && literal && rng_.chance(is_scalar ? 0.75 - (outside_ / 4) : 0.15)) return literal;
  if (!operand && context.depth < kDeepestOperand + static_cast<int>(!literal))
    operand = make_variable(row, hole, context);
  if (!operand) return literal;

  const Scope visible = visible_in(context);
  const Variable& chosen = *std::ranges::find(visible, std::get<Ref>(*operand).name, &Variable::name);
  if (!fits(chosen)) return literal;
  note_use(chosen.name, context);
  return operand;
}

std::optional<Operand> PythonStatementWriter::make_variable(const PythonRow& row, const OperandHole& hole,
                                                            const Context& context) {
  const std::optional<Operand> literal = draw_literal(hole.accepted);
  if (literal && context.home.compiled && !hole.assigned && rng_.chance(0.3)) {
    const Sort sort = sort_of_literal(*literal).value_or(Sort::none);
    const auto as_argument = []<class Value>(const Value& value) -> Argument {
      if constexpr (std::is_arithmetic_v<Value>) return value;
      return None{};
    };
    if (is_foreign_sort(sort)) return add_parameter(std::visit(as_argument, *literal), {.sort = sort});
  }
  const auto makes_it = [&](const PythonRow& maker) {
    const auto made = std::ranges::find(maker.results, false, &ResultHole::local);
    if (made == maker.results.end() || !hole.accepted.contains(made->sort) || maker.is(RowFlag::writes)) return 0.0;
    if (maker.is(RowFlag::basic)) return kBasicRow;
    if (context.depth >= kDeepestOperand || (row.is(RowFlag::clean) && !maker.is(RowFlag::total))) return 0.0;
    if (maker.is(RowFlag::total)) return families_.contains(maker.family) ? 4.0 : 2.0;
    return families_.contains(maker.family) ? 0.5 : kOtherFamily;
  };
  const PythonRow* maker = draw_row({}, makes_it);
  if (maker == nullptr) return std::nullopt;
  const bool moves_out = context.home.compiled && (maker->is(RowFlag::outside) || rng_.chance(outside_));
  const Home home = moves_out ? Home{&subject_.program.setup, &setup_} : context.home;
  if (!append(*maker, {.home = home, .enclosure = {.compiled = home.compiled}, .depth = context.depth + 1}))
    return std::nullopt;
  const Variable made = *std::ranges::find(*home.scope, lasting_results(home.block->back()).front(), &Variable::name);
  return moves_out && rng_.chance(0.35) ? add_parameter(Ref{made.name}, made) : Ref{made.name};
}

std::optional<Operand> PythonStatementWriter::draw_literal(Sorts accepted) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto weight = [&](Sort sort, double usual) { return std::pair(accepted.contains(sort) ? usual : 0, sort); };
  switch (rng_.weighted<Sort>({{1e-9, Sort::outcome},
                               weight(Sort::small, 70),
                               weight(Sort::integer, 2),
                               weight(Sort::real, 10),
                               weight(Sort::boolean, 5),
                               weight(Sort::text, accepted.contains(Sort::real) ? 3 : 60),
                               weight(Sort::none, 1),
                               weight(Sort::tuple, 60)})) {
    case Sort::small:
      return rng_.chance(0.75) ? rng_.between(0, 3) : rng_.between(-4, 7);
    case Sort::integer:
      return rng_.one_of<std::int64_t>({255, -129, std::int64_t{1} << 31U, (std::int64_t{1} << 53U) + 1});
    case Sort::real:
      return rng_.chance(0.85) ? rng_.one_of({0.5, 1.5, 2.5, -1.5, 1.0, 0.0, -0.0, 0.1, 2.0})
                               : rng_.one_of({1e300, 1e-300, kInfinity, -kInfinity, std::nan("")});
    case Sort::boolean:
      return rng_.chance(0.5);
    case Sort::text:
      return Word{rng_.one_of({"a", "a", "b", "b", "", "ab", "a b", "12", "-3", "Ab,a"})};
    case Sort::none:
      return None{};
    case Sort::tuple:
      return rng_.one_of<Ints>({{}, {1}, {2, 0}, {3, 1, 2}, {0, 1, 1}});
    default:
      return std::nullopt;
  }
}

Ref PythonStatementWriter::add_parameter(const Argument& argument, Variable variable) {
  std::size_t number = subject_.program.main.parameters.size();
  while (!taken_.insert(fmt::format("x{}", number)).second) ++number;
  variable.name = fmt::format("x{}", number);
  subject_.program.main.parameters.push_back(variable.name);
  for (Call* call : steps_of<Call>(subject_)) call->arguments.push_back(argument);
  return {main_.emplace_back(std::move(variable)).name};
}

std::optional<Run> PythonStatementWriter::draw_change() {
  std::set<Name> mentions;
  for (const Statement& statement : subject_.program.main.body) mentions.merge(mentions_of(statement));
  std::set<Name> reached;
  for (const Variable& variable : visible_in({.home = {.scope = &main_}})) {
    if (mentions.contains(variable.name)) reached.insert_range(variable.reached);
  }
  Scope targets = setup_;
  std::erase_if(targets, [&](const Variable& variable) { return !reached.contains(variable.name); });
  const Variable target = targets.empty() ? Variable{} : rng_.pick(targets);

  // A row that hides a builtin changes no variable.
  const auto takes_target = [](const PythonRow& row) {
    return first_value_of(row) != nullptr && !row.is(RowFlag::shadows);
  };
  const PythonRow* row = draw_row({}, [&](const PythonRow& each) {
    return each.is(RowFlag::writes) && (!takes_target(each) || works_on(each, target.sort));
  });
  if (row == nullptr) return std::nullopt;
  Run step;
  Scope scope;
  const auto name = takes_target(*row) ? std::optional(target.name) : std::nullopt;
  return append(*row, {.home = {&step.body, &scope}, .depth = 1}, name) ? std::optional(std::move(step)) : std::nullopt;
}

Argument PythonStatementWriter::vary(const Argument& argument) {
  if (const auto* flag = std::get_if<bool>(&argument)) return !*flag;
  if (std::holds_alternative<std::int64_t>(argument)) return rng_.between(-4, 7);
  if (std::holds_alternative<double>(argument))
    return std::get<double>(draw_literal({Sort::real}).value_or(Operand(0.0)));
  const auto* ref = std::get_if<Ref>(&argument);
  const auto passed = std::ranges::find(setup_, ref == nullptr ? Name() : ref->name, &Variable::name);
  if (passed == setup_.end()) return argument;
  const OperandHole hole{.accepted = {passed->sort}, .assigned = true};
  const std::optional<Operand> other =
      make_variable({}, hole, {.home = {&subject_.program.setup, &setup_}, .depth = 1});
  return other ? Argument(std::get<Ref>(*other)) : argument;
}

}  // namespace stalemate
