#include "fuzz/aim/restriction.hpp"

#include <algorithm>
#include <ranges>
#include <regex>

#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/direct_call.hpp"
#include "corpus/errors.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/themes.hpp"

namespace stalemate {
namespace {

// An operator's other operands may be indices and masks, whatever dtypes are selected.
constexpr DTypeSet kIndices = {DType::int64, DType::int32, DType::boolean};

// The key of a function among those that are accepted. It cannot be taken for a row of the table.
std::string key_of_function(const std::string& function) { return "call " + conformance::call_row_of(function).bare; }

// A cell that raised, crashed or hung shows nothing that the backend can do.
bool was_accepted(const GradedCell& cell) {
  return cell.status == Grade::pass ||
         (cell.status == Grade::fail && cell.kind && severity_of(*cell.kind) != Severity::loud);
}

// The function of a direct call, the class of a module that is called, or a transform. Empty for any other statement.
std::string callee_of(const Program& program, const Statement& statement) {
  if (form_of(statement) != Form::direct && form_of(statement) != Form::transform) return "";
  return statement.op == kModuleCall ? "torch.nn." + operator_called(program, statement) : statement.op;
}

std::vector<const TensorSpec*> input_tensors(const Case& subject) {
  std::vector<const TensorSpec*> tensors;
  for (const Call* call : steps_of<Call>(subject)) {
    for (const Argument& argument : call->arguments) tensors.push_back(std::get_if<TensorSpec>(&argument));
  }
  std::erase(tensors, nullptr);
  return tensors;
}

}  // namespace

Restriction::Restriction(const conformance::Selection& selection, const std::optional<Conformance>& supported,
                         const Catalogue& catalogue)
    : selector_(selection, conformance::call_rows(catalogue)), limits_dtypes_(!selection.dtypes.empty() || supported) {
  for (const DType dtype : magic_enum::enum_values<DType>()) {
    if (selector_.has_dtype(name_of(dtype))) dtypes_ = dtypes_ | DTypeSet{dtype};
  }
  if (supported) take_accepted(*supported);
  if (dtypes_.empty()) {
    throw InputError(supported ? "--supports: the backend accepted no cell there, of the dtypes that are selected"
                               : "--dtypes leaves no dtype");
  }
  aim_.dtypes = dtypes_ & kAnyDType;
  limit_rows();
  limit_themes();
  const auto is_wanted = [&](const Callable& function) { return wants(function.name); };
  const auto is_chosen = [&](const conformance::CallRow& row) { return row.family == "transform" && wants(row.op); };
  if ((chooses() ? aim_.chosen : aim_.allowed).empty() && std::ranges::none_of(catalogue.functions, is_wanted) &&
      std::ranges::none_of(conformance::call_rows(catalogue), is_chosen))
    throw InputError("no operator is left to generate: see --ops, --dtypes and --supports");
}

void Restriction::take_accepted(const Conformance& supported) {
  std::map<std::string, DTypeLimits>& accepted = accepted_.emplace();
  DTypeSet any;
  for (const GradedCell& cell : supported.results | std::views::filter(was_accepted)) {
    const std::optional<DType> dtype = dtype_named(cell.dtype);
    if (!dtype || cell.section == Section::knob) continue;
    const std::string function = (cell.family == "aten" ? "torch.ops." : "torch.") + cell.op;
    const bool is_function = cell.family == "aten" || cell.family == "nn" || cell.family == "optim";
    DTypeLimits& limits =
        accepted[find_operator(cell.op) != nullptr ? cell.op : key_of_function(is_function ? function : cell.op)];
    limits.forward = limits.forward | DTypeSet{*dtype};
    if (cell.section == Section::backward) limits.backward = limits.backward | DTypeSet{*dtype};
    any = any | DTypeSet{*dtype};
  }
  dtypes_ = dtypes_ & any;
}

DTypeLimits Restriction::limits_of(const std::string& name) const {
  if (!accepted_) return {dtypes_, dtypes_};
  const DTypeLimits limits = accepted_->contains(name) ? accepted_->at(name) : DTypeLimits{};
  return {limits.forward & dtypes_, limits.backward & dtypes_};
}

// An idiom is made of other operators, which only its Python names.
bool Restriction::is_excluded(const Operator& row) const {
  if (conformance::has_cells(row)) return selector_.ops().excludes(conformance::names_of(row));
  static const std::regex called(R"(\.(\w+)\()");
  const std::string python(row.python);
  return std::any_of(std::sregex_token_iterator(python.begin(), python.end(), called, 1), {},
                     [&](const auto& name) { return standing_of("torch." + name.str()).is_excluded; });
}

void Restriction::limit_rows() {
  for (const Operator& row : all_operators()) {
    const DTypeLimits limits =
        row.family == Family::python ? DTypeLimits{kAnyDType, kAnyDType} : limits_of(std::string(row.name));
    if (limits.forward.empty() || (row.family != Family::python && is_excluded(row))) continue;
    aim_.limits[&row] = limits;
    if (row.family <= Family::idiom) aim_.allowed.push_back(&row);
    if (chooses() && selector_.ops().selects(conformance::names_of(row))) aim_.chosen.push_back(&row);
  }
  aim_.chosen_weights.resize(aim_.chosen.size(), 1);
  aim_.chosen_share = aim_.chosen.empty() ? 0 : kUsualChosenShare;
}

// General Python and the programs of views are drawn without regard to operators, so nearly all would be turned down.
void Restriction::limit_themes() {
  for (const ThemeRow& row : all_themes()) {
    const bool is_blind = row.draw != nullptr || row.theme == Theme::views;
    const bool lacks_rows = !needs_catalogue(row.theme) && (chooses() ? aim_.chosen : aim_.allowed).empty();
    if (lacks_rows || (is_blind && (chooses() || accepted_)) || (row.draw != nullptr && limits_dtypes_))
      aim_.theme_factors[row.theme] = 0;
  }
}

Restriction::Standing Restriction::standing_of(const std::string& function) const {
  const auto [known, is_new] = standings_.try_emplace(function);
  if (is_new) {
    const std::vector<std::string> names = conformance::names_of(conformance::call_row_of(function));
    known->second = {.is_chosen = selector_.ops().selects(names), .is_excluded = selector_.ops().excludes(names)};
  }
  return known->second;
}

bool Restriction::wants(const std::string& function) const {
  return standing_of(function).is_chosen && !limits_of(key_of_function(function)).forward.empty();
}

// Only eager knows the dtype of a result, so a call on one is held to no dtype.
bool Restriction::allows_call(const Case& subject, const Statement& call) const {
  const std::string callee = callee_of(subject.program, call);
  if (callee.empty()) return true;
  const DTypeLimits limits = limits_of(key_of_function(callee));
  if (limits.forward.empty() || standing_of(callee).is_excluded) return false;
  const std::vector<Name>& parameters = subject.program.main.parameters;
  const std::vector<Argument>& arguments = steps_of<Call>(subject).front()->arguments;
  for (const Name* name : reads_of(call)) {
    const auto place = static_cast<std::size_t>(std::ranges::find(parameters, *name) - parameters.begin());
    const auto* tensor = place < arguments.size() ? std::get_if<TensorSpec>(&arguments[place]) : nullptr;
    if (tensor != nullptr) return limits.admit(tensor->dtype, tensor->requires_grad);
  }
  return true;
}

bool Restriction::allows(const Case& subject, const Prediction& prediction) const {
  for (const CallPrediction& call : prediction) {
    for (const OperatorUse& use : call.live) {
      if (!aim_.admits(*use.row, use.dtype, use.requires_grad)) return false;
    }
  }
  const auto has_allowed_dtype = [&](const TensorSpec* tensor) { return (dtypes_ | kIndices).contains(tensor->dtype); };
  const auto is_allowed = [&](const Statement* statement) {
    const Operator* row = operator_of(*statement);
    return row != nullptr ? aim_.limits.contains(row) : allows_call(subject, *statement);
  };
  return std::ranges::all_of(input_tensors(subject), has_allowed_dtype) &&
         std::ranges::all_of(statements_of(subject.program), is_allowed);
}

bool Restriction::holds_chosen(const Case& subject, const Prediction& prediction) const {
  const auto is_chosen_row = [&](const OperatorUse& use) { return std::ranges::contains(aim_.chosen, use.row); };
  const auto is_chosen_call = [&](const Statement* statement) {
    const std::string callee = callee_of(subject.program, *statement);
    return !callee.empty() && standing_of(callee).is_chosen;
  };
  return !chooses() || (!prediction.empty() && std::ranges::any_of(prediction.front().live, is_chosen_row)) ||
         std::ranges::any_of(statements_of(subject.program), is_chosen_call);
}

bool Restriction::admits(const Case& subject, const Prediction& prediction) const {
  return allows(subject, prediction) && holds_chosen(subject, prediction);
}

}  // namespace stalemate
