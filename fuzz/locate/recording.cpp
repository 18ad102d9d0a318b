#include "fuzz/locate/recording.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/json.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/emitter/literals.hpp"
#include "oracles/paths.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// About as many as Inductor's longest pattern spans, and few enough to be edited and still run.
constexpr std::size_t kCallsInGraph = 16;

// Seven shares no factor with the usual sizes, so that neighbouring rows differ.
constexpr std::array kPlainNumbers = {0.5, -1.0, 0.25, 2.0, -0.75, 1.5, -2.5};

// Leaves out what no case can hold, such as a custom operator or a rare dtype.
Recording parse_recording(const std::string& text) {
  const Json json = Json::parse(text);
  Recording recording{.callers = from_json<std::map<std::string, std::string>>(json.at("callers"))};
  for (const auto& [name, value] : json.at("values").items()) {
    try {
      recording.values[name] = from_json<Argument>(value);
    } catch (const InputError&) {
      continue;
    }
  }
  const auto is_known = [&](const Name& name) { return recording.values.contains(name); };
  for (const Json& each : json.at("calls")) {
    try {
      recording.calls.push_back(from_json<RecordedCall>(each));
    } catch (const InputError&) {
      continue;
    }
    const Statement& call = recording.calls.back().statement;
    if (!std::ranges::all_of(call.results, is_known) ||
        !std::ranges::all_of(reads_of(call), [&](const Name* name) { return is_known(*name); }) ||
        find_flaw(case_of_part(recording, {{recording.calls.size() - 1}}, {.history = {Call{}}}).subject))
      recording.calls.pop_back();
  }
  return recording;
}

class PartWriter {
 public:
  PartWriter(const Recording& recording, const Part& part) : recording_(recording) {
    main_.name = kMainFunction;
    for (const std::size_t index : part.calls) {
      if (part.apart) names_.clear();
      add(index);
    }
    // A value that only the part itself reads stays inside, where the compiler may fuse it away.
    for (const auto& [index, call] : std::views::enumerate(recording.calls)) {
      if (read_inside_.empty() || std::ranges::binary_search(part.calls, index)) continue;
      for (const Name* name : reads_of(call.statement)) read_inside_.erase(*name);
    }
    for (const std::size_t index : part.calls) {
      for (const Name& name : recording.calls[index].statement.results) {
        if (read_inside_.contains(name) || tensor_named(name) == nullptr) continue;
        if (tensor_named(name)->requires_grad) differentiable_.push_back(main_.results.size());
        main_.results.push_back(name);
        written_.maker_of_result.push_back(index);
      }
    }
  }

  PartCase write(const Case& frame) && {
    Case& subject = written_.subject;
    subject = {.program = {.main = std::move(main_)}, .options = frame.options, .history = frame.history};
    for (Call* call : steps_of<Call>(subject)) call->arguments = arguments_;
    for (Backward* backward : steps_of<Backward>(subject)) *backward = {.results = differentiable_, .weighted = true};
    if (differentiable_.empty()) erase_steps<Backward>(subject);
    return std::move(written_);
  }

 private:
  [[nodiscard]] const TensorSpec* tensor_named(const Name& name) const {
    return std::get_if<TensorSpec>(&recording_.values.at(name));
  }

  void add(std::size_t index) {
    Statement call = recording_.calls[index].statement;
    for (bool is_written = is_write(call); Name* read : reads_of(call)) {
      if (!names_.contains(*read)) feed(*read, index, is_written);
      if (names_.at(*read) == *read) read_inside_.insert(*read);
      *read = names_.at(*read);
      is_written = false;
    }
    for (const Name& result : call.results) names_[result] = result;
    main_.body.push_back(std::move(call));
  }

  void feed(const Name& name, std::size_t reader, bool is_written) {
    const std::size_t place = main_.parameters.size();
    names_[name] = main_.parameters.emplace_back(fmt::format("x{}", place));
    arguments_.push_back(recording_.values.at(name));
    written_.reader_of_argument.push_back(reader);
    // Autograd refuses a write to a leaf.
    if (!is_written || tensor_named(name) == nullptr || !tensor_named(name)->requires_grad) return;
    main_.body.push_back(
        {.results = {fmt::format("c{}", place)}, .op = "Tensor.clone", .operands = {Ref{names_[name]}}});
    names_[name] = main_.body.back().results.front();
  }

  const Recording& recording_;
  Function main_;
  std::vector<Argument> arguments_;
  std::map<Name, Name> names_;  // What each variable of the recording is called here.
  std::set<Name> read_inside_;
  std::vector<std::size_t> differentiable_;
  PartCase written_;
};

}  // namespace

Recording record_call(ExperimentRunner& runner, const Case& subject, int most_values, const std::string& within) {
  Case forward = subject;
  erase_steps<Backward>(forward);
  const Watching recorder{.module = "model_recording",
                          .watcher = fmt::format("Recorder(model, {}, {})", python_text(within), most_values),
                          .is_context = true};
  const Observation run = runner.run_script(emit_watched(forward, recorder, runner.device()), kModelTimeLimit);
  if (!std::holds_alternative<Finished>(run.ending) || run.steps.back().error) return {};
  return parse_recording(tensor_at(run.steps.back(), "recording")->bytes);
}

PartCase case_of_part(const Recording& recording, const Part& part, const Case& frame) {
  return PartWriter(recording, part).write(frame);
}

void make_plain(TensorSpec& tensor) {
  double least = 0;
  double largest = 0;
  for (const Number& number : tensor.values) {
    const double value = std::visit([](auto held) { return static_cast<double>(held); }, number);
    least = std::min(least, value);
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  if (!kFloats.contains(tensor.dtype) && !kComplex.contains(tensor.dtype)) {
    const auto high = static_cast<std::int64_t>(largest >= 1);
    tensor.values = {high, std::int64_t{0}, high};
    return;
  }
  const double scale = largest == 0 ? 0 : std::exp2(std::floor(std::log2(largest)) - 1);
  tensor.values.clear();
  for (const double number : kPlainNumbers) tensor.values.emplace_back(scale * (least < 0 ? number : std::abs(number)));
}

std::vector<Case> graphs_of(const Recording& recording) {
  std::vector<Case> graphs;
  std::set<std::vector<std::string>> seen;
  const auto indices = std::views::iota(std::size_t{0}, recording.calls.size());
  for (const auto stretch : indices | std::views::chunk(kCallsInGraph)) {
    const Part part{.calls = stretch | std::ranges::to<std::vector>()};
    Case graph = canonical(case_of_part(recording, part, {.history = {Call{}, Backward{}}}).subject);
    for (TensorSpec* tensor : tensors_of(graph)) make_plain(*tensor);
    const auto operators = graph.program.main.body | std::views::transform(&Statement::op);
    if (is_valid(graph) && seen.emplace(operators.begin(), operators.end()).second) graphs.push_back(std::move(graph));
  }
  return graphs;
}

}  // namespace stalemate
