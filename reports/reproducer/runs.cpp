#include "reports/reproducer/runs.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/general_python.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/source.hpp"
#include "oracles/paths.hpp"
#include "oracles/reference/model.hpp"
#include "reports/reproducer/check.hpp"
#include "reports/reproducer/snippets.hpp"

namespace stalemate {
namespace {

bool has_marks(const Call& call) {
  return std::ranges::any_of(call.arguments, [](const Argument& argument) {
    const auto* spec = std::get_if<TensorSpec>(&argument);
    return spec != nullptr && !spec->marks.empty();
  });
}

std::string name_of_run(std::size_t process, std::size_t processes) {
  return process + 1 == processes ? "run" : fmt::format("process{}", process + 1);
}

class RunWriter {
 public:
  RunWriter(const Case& subject, const Divergence* divergence, const Device& device)
      : subject_(subject),
        divergence_(divergence),
        style_{.moved = !device.is_cpu(), .device = device},
        history_(subject, style_),
        processes_(processes_of(subject)),
        sorts_(sorts_of(subject)),
        prediction_(predict(subject).value_or(Prediction{})) {}

  std::string definitions() {
    Source out;
    out.add(history_.definitions());
    for (std::size_t index = 0; index < processes_.size(); ++index) {
      out.separate();
      const std::string_view parameters = divergence_ == nullptr ? "side, compile" : "compile";
      out.block(fmt::format("def {}({})", name_of_run(index, processes_.size()), parameters),
                [&] { write_process(out, processes_[index]); });
    }
    return out.text();
  }

 private:
  [[nodiscard]] bool diverges_at(std::size_t step) const { return divergence_ != nullptr && divergence_->step == step; }
  [[nodiscard]] bool checks(std::string_view text) const {
    return divergence_ != nullptr && (divergence_->path.contains(text) || divergence_->other_path.contains(text));
  }
  [[nodiscard]] bool is_probed(std::size_t step) const { return diverges_at(step) && !divergence_->path.empty(); }

  // Statements that put the knobs back, so that the second side does not inherit what the first one has set.
  [[nodiscard]] std::string knob_resets(StepRange process) const {
    std::set<std::string> names;
    for (const Statement* statement : statements_of(subject_.program)) {
      if (form_of(*statement) == Form::set_knob) names.insert(setting_of(*statement).knob);
    }
    const std::set<std::string> set_by_program = names;
    for (const Step& step : subject_.history) {
      if (const auto* setting = std::get_if<SetKnob>(&step)) names.insert(setting->knob);
    }
    // The bug was seen with one thread, and Inductor generates other code for several.
    if (generates_kernels(subject_.options) && depends_on_kernels()) names.insert("threads");
    // A knob that is set before the first call needs no reset, unless slots or a model are built before it is set.
    for (const Step& step : opening_steps(subject_, process)) {
      const auto* setting = std::get_if<SetKnob>(&step);
      if (setting != nullptr && subject_.program.slots.empty() && !subject_.program.model) names.erase(setting->knob);
    }
    Source out;
    for (const std::string& name : names) {
      out.add(python_setter({.knob = name, .value = std::string(find_knob(name)->values.front().name)}, style_));
      // Tracing sees all that the program's setter changes, which may be more than the first value's puts back.
      if (set_by_program.contains(name)) out.add(find_knob(name)->reset);
    }
    return out.text();
  }

  [[nodiscard]] bool depends_on_kernels() const {
    return divergence_ == nullptr || (divergence_->kind > Kind::requires_grad && divergence_->kind != Kind::state_leak);
  }

  void write_process(Source& out, StepRange process) {
    Generators seeded = generators_of(subject_);
    seeded.torch |= checks(kTorchRngName) || checks("knob.seed");
    seeded.python |= checks(kPythonRngName);
    out.add(history_.start(process, seeded, knob_resets(process)));
    call_ = nullptr;
    for (std::size_t index = process.first; index < process.last; ++index) {
      const Step& step = subject_.history[index];
      if (const auto* call = std::get_if<Call>(&step)) {
        write_call(out, *call, index);
      } else if (const auto* backward = std::get_if<Backward>(&step)) {
        write_backward(out, *backward, index);
      } else {
        out.add(history_.change(step));
      }
    }
  }

  // The steps after this call and before the next one.
  [[nodiscard]] auto steps_after(std::size_t call) const {
    return std::views::iota(call + 1, subject_.history.size()) | std::views::take_while([this](std::size_t index) {
             return !std::holds_alternative<Call>(subject_.history[index]);
           });
  }

  // Whether this call reuses a program that an earlier call captured, and whose guards may therefore reject it.
  [[nodiscard]] bool follows_guarded_capture(std::size_t call) const {
    const bool is_first = std::ranges::none_of(subject_.history | std::views::take(call),
                                               [](const Step& step) { return std::holds_alternative<Call>(step); });
    return !is_first && (subject_.options.path == Path::precompile || subject_.options.dynamic == true) &&
           subject_.options.path != Path::compile;
  }

  void write_call(Source& out, const Call& step, std::size_t index) {
    const auto predicted = std::ranges::find(prediction_, index, &CallPrediction::step);
    call_ = predicted == prediction_.end() ? nullptr : &*predicted;
    // The compiler may refuse an earlier call, and that is not the bug.
    const bool may_be_refused =
        !diverges_at(index) && (subject_.options.fullgraph || has_marks(step) || follows_guarded_capture(index));
    const bool may_raise = (call_ == nullptr ? !subject_.program.model : call_->raises) || may_be_refused ||
                           (!diverges_at(index) && has_unguarded_python());

    const bool is_latest_call = diverges_at(index) || std::ranges::any_of(steps_after(index), [&](std::size_t later) {
                                  return diverges_at(later);
                                });
    const bool has_backward = std::ranges::any_of(steps_after(index), [&](std::size_t later) {
      return std::holds_alternative<Backward>(subject_.history[later]);
    });
    const bool has_tensors = std::ranges::any_of(
        step.arguments, [](const Argument& each) { return std::holds_alternative<TensorSpec>(each); });
    CallText call = history_.call(step, has_tensors || (is_latest_call && checks("args[")));
    arguments_ = call.arguments;
    std::string expression = fmt::format("fn({})", fmt::join(call.arguments, ", "));
    // Running an iterator to its end may change what later calls see.
    if (returns_iterator() && !(is_probed(index) && checks("result"))) expression = with_results_described(expression);
    out.add(call.setup);

    if (is_probed(index) && probe().starts_with("result") && probe().rfind("result") == 0) {
      out.add_within(call.contexts, fmt::format("return {}{}", expression, probe().substr(sizeof "result" - 1)));
      return;
    }
    const bool keeps_result = has_backward || divergence_ == nullptr || (diverges_at(index) && checks("result"));
    std::string statement = keeps_result ? fmt::format("result = {}", expression) : expression;
    if (divergence_ == nullptr) statement += fmt::format("\nprint(f\"{{side}}, step {}:\", result, flush=True)", index);
    result_is_certain_ = !may_raise || (is_latest_call && !diverges_at(index));
    write_step(out, std::move(call.contexts), statement, index, !result_is_certain_);
  }

  void write_backward(Source& out, const Backward& step, std::size_t index) {
    if (call_ != nullptr && call_->raises) return;
    const bool may_raise = !result_is_certain_ ||
                           (call_ == nullptr ? !subject_.program.model : !call_->can_run_backward) ||
                           delivery_of(subject_.options.path).inference_only;
    write_step(out, {}, history_.backward(step), index, may_raise);
    if (subject_.program.model && divergence_ != nullptr && !diverges_at(index)) out.add("drop_gradients(model)");
  }

  void write_step(Source& out, std::vector<std::string> contexts, const std::string& statements, std::size_t index,
                  bool may_raise) const {
    if (diverges_at(index) && eager_raises(*divergence_)) {
      out.block("try", [&] { out.add_within(contexts, statements); });
      out.block("except Exception as error", [&] {
        out.add(divergence_->kind == Kind::missed_error ? "return repr(error)" : "return type(error).__name__");
      });
      return;
    }
    // If both sides raise in this step, the divergence is in what the error leaves behind: a knob, or a broken PyTorch.
    const bool fails_afterwards =
        diverges_at(index) && divergence_->kind == Kind::exception && call_ != nullptr && call_->raises;
    if (may_raise && (!diverges_at(index) || divergence_->kind == Kind::state_leak || fails_afterwards)) {
      contexts.insert(contexts.begin(), "contextlib.suppress(Exception)");
    }
    out.add_within(contexts, statements);
    if (fails_afterwards) out.add("torch.ones(1) + 1");
    if (is_probed(index)) out.add(fmt::format("return {}", probe()));
  }

  [[nodiscard]] bool has_unguarded_python() const {
    return std::ranges::any_of(subject_.program.main.body, [](const Statement& each) {
      const PythonRow* row = find_python_row(each.op);
      return row != nullptr && each.spelling != Spelling::guarded && !row->is(RowFlag::total);
    });
  }

  // An object is one too if its class has the protocol.
  [[nodiscard]] bool returns_iterator() const {
    const bool classes_iterate = std::ranges::any_of(python_statements(subject_), [](const Statement* each) {
      return find_python_row(each->op)->protocol() == "__iter__";
    });
    const Sorts lazy = classes_iterate ? kLazySorts | Sorts{Sort::object} : kLazySorts;
    return std::ranges::any_of(subject_.program.main.results, [&](const Name& name) {
      return sorts_.contains(name) && lazy.contains(sorts_.at(name));
    });
  }

  [[nodiscard]] std::string with_results_described(const std::string& result) const {
    return fmt::format(
        fmt::runtime(subject_.program.main.results.size() == 1 ? "described({})" : "[described(each) for each in {}]"),
        result);
  }

  // Where `repr` says all that there is to say, a reproducer needs none of the worker's definitions.
  [[nodiscard]] bool can_use_repr() const {
    if ((divergence_->eager + divergence_->compiled).find_first_of("(<") == std::string::npos) return true;
    const std::string& path = divergence_->path;
    const std::vector<Name>& results = subject_.program.main.results;
    const std::size_t index = path.starts_with("result[") ? std::stoul(path.substr(sizeof "result")) : 0;
    const auto sort = sorts_.find(role_of(path) == Role::slot ? path.substr(sizeof "state") : results.at(index));
    // A subclass of a builtin prints as its base does.
    const auto is_subclass = [](const Statement* each) {
      const PythonRow& row = *find_python_row(each->op);
      return row.is(RowFlag::outside) && !row.results.empty() && kPrintableSorts.contains(row.results.front().sort);
    };
    return sort != sorts_.end() && kPrintableSorts.contains(sort->second) &&
           std::ranges::none_of(python_statements(subject_), is_subclass);
  }

  [[nodiscard]] std::string probe() const {
    const std::string& path = divergence_->path;
    if (path == kSharingPath) {
      const std::string setup = python_setup_keywords(subject_);
      return fmt::format("sharing(result=result{}{})", setup.empty() ? "" : ", ", setup);
    }
    const Role role = role_of(path);
    const bool is_described =
        has_python(subject_) && divergence_->property == Property::python_value &&
        (role == Role::result || (role == Role::slot && sorts_.contains(path.substr(sizeof "state"))));
    return is_described ? described_probe(python_at(subject_.program, path), role)
                        : python_probe(subject_.program, *divergence_, arguments_, style_.device);
  }

  [[nodiscard]] std::string described_probe(const std::string& value, Role role) const {
    if (float_tolerance(*divergence_)) return value;
    const bool drains = returns_iterator();
    if (role == Role::slot) return fmt::format("{}({})", can_use_repr() ? "repr" : "describe", value);
    if (drains && value != "result") return with_results_described("result") + value.substr(sizeof "result" - 1);
    return fmt::format(fmt::runtime(can_use_repr() ? "repr({})" : "describe({}, drain=True)"), value);
  }

  const Case& subject_;
  const Divergence* divergence_;
  Style style_;
  HistoryEmitter history_;
  std::vector<StepRange> processes_;
  std::map<Name, Sort> sorts_;
  Prediction prediction_;  // Empty where the reference model cannot tell, and then any step may raise.

  // Of the latest call.
  const CallPrediction* call_ = nullptr;
  std::vector<std::string> arguments_;
  bool result_is_certain_ = false;
};

}  // namespace

bool generates_kernels(const CompileOptions& options) {
  if (!delivery_of(options.path).has_backend) return uses_inductor(options);
  return backend_of(options.backend).name.empty() || uses_inductor(options);
}

std::string python_runs(const Case& subject, const Divergence* divergence, const Device& device) {
  return RunWriter(subject, divergence, device).definitions();
}

std::string python_earlier_processes(const Case& subject, const std::vector<std::string>& sides) {
  const std::size_t processes = processes_of(subject).size();
  Source out;
  for (std::size_t index = 0; index + 1 < processes; ++index) {
    std::string runs;
    for (const std::string& side : sides) runs += fmt::format("{}({})\n", name_of_run(index, processes), side);
    out.add(snippet("earlier_process", {{"RUNS()", runs}}));
  }
  return out.text();
}

}  // namespace stalemate
