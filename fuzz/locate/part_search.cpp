#include "fuzz/locate/part_search.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// Beyond these, a compile's fixed cost hardly counts. Stretches overlap by more than a fused kernel usually spans.
constexpr std::size_t kCallsApart = 60;
constexpr std::size_t kCallsInStretch = 240;
constexpr std::size_t kOverlap = 40;

// How often a stretch that gives no verdict, because eager refuses its sampled data, is halved.
constexpr int kMostDoubts = 3;

using Indices = std::vector<std::size_t>;

Part slice_of(const Part& part, std::size_t first, std::size_t count) {
  return {part.calls | std::views::drop(first) | std::views::take(count) | std::ranges::to<std::vector>(), part.apart};
}

// What a part can have of the model's history: the knobs, the restarts and the last backward pass.
Case frame_of(const FailingCase& failing, const Recording& recording) {
  Case frame = first_and_last_call({truncated(failing), failing.divergence});
  const bool is_gradient = std::holds_alternative<Backward>(frame.history.back());
  const auto has_other_sizes = [](const Call* call) {
    return !of_type<Resize>(call->variations).empty() || !of_type<ScriptCall>(call->variations).empty();
  };
  const std::vector<Call*> calls = steps_of<Call>(frame);
  if (!frame.options.dynamic && calls.size() > 1 && std::ranges::any_of(calls, has_other_sizes))
    frame.options.dynamic = true;
  for (Call* call : calls) call->variations.clear();
  erase_steps<ChangeModule>(frame);
  erase_steps<Backward>(frame);
  if (is_gradient || (!recording.calls.empty() && recording.calls.back().backward_passes > 0))
    frame.history.emplace_back(Backward{});
  return frame;
}

// The same for two calls that differ only in their data.
std::uint64_t form_of_call(const Recording& recording, std::size_t index) {
  Case alone = canonical(case_of_part(recording, {{index}}, {.history = {Call{}}}).subject);
  for (TensorSpec* tensor : tensors_of(alone)) tensor->values.clear();
  return fingerprint(alone);
}

// The same for a call and its twins in the other layers of a stack.
std::string site_of(const RecordedCall& call) {
  std::string module = call.module;
  std::erase_if(module, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return fmt::format("{} {} {}", call.statement.op, module, call.line);
}

// The call that a divergence of calls that are apart belongs to. Empty for an error, which names none.
std::optional<std::size_t> owner_of(const Divergence& divergence, const PartCase& written) {
  const std::string& path = divergence.path;
  const std::size_t open = path.find('[');
  const std::size_t place = open == std::string::npos ? 0 : std::stoul(path.substr(open + 1));
  if (path.starts_with("result")) return written.maker_of_result.at(place);
  return path.contains("args[") ? std::optional(written.reader_of_argument.at(place)) : std::nullopt;
}

}  // namespace

PartSearch::PartSearch(ExperimentRunner& runner, const Recording& recording, const FailingCase& failing,
                       std::function<bool()> may_go_on)
    : runner_(runner),
      recording_(recording),
      wanted_(failing.divergence),
      frame_(frame_of(failing, recording)),
      may_go_on_(std::move(may_go_on)) {}

Indices PartSearch::open_calls() const {
  return std::views::iota(std::size_t{0}, recording_.calls.size()) |
         std::views::filter([this](std::size_t index) { return !excluded_.contains(index); }) |
         std::ranges::to<std::vector>();
}

// A wrong element of a part can end as the model's result, its gradient or its state.
std::vector<Divergence> PartSearch::symptoms_of(const Case& subject) {
  std::vector<Divergence> symptoms;
  if (!is_valid(subject)) return symptoms;
  const RunResult result = runner_.run(Experiment{.subject = subject});
  for (const Divergence* found : all_divergences(result.judgement)) {
    const bool are_elements = basic_kind(found->kind) == Kind::value && basic_kind(wanted_.kind) == Kind::value;
    if (are_elements || could_explain(*found, wanted_)) symptoms.push_back(*found);
  }
  return symptoms;
}

// One call that raises on its sampled data would leave all the others in its graph without a verdict.
Indices PartSearch::accepted_by_eager(const Part& part) {
  const Case subject = case_of(part);
  if (is_valid(subject)) {
    const Observation run = runner_.run_script(emit_eager(subject, {}, runner_.device()));
    const auto raised = [](const StepObservation& step) { return step.error.has_value(); };
    if (std::holds_alternative<Finished>(run.ending) && std::ranges::none_of(run.steps, raised)) return part.calls;
  }
  if (part.calls.size() == 1) return {};
  const std::size_t half = part.calls.size() / 2;
  Indices accepted = accepted_by_eager(slice_of(part, 0, half));
  accepted.append_range(accepted_by_eager(slice_of(part, half, part.calls.size())));
  return accepted;
}

std::vector<FaultyPart> PartSearch::try_calls_alone() {
  std::map<std::uint64_t, std::size_t> first_of_form;
  std::map<std::size_t, Indices> twins;
  for (const std::size_t index : open_calls())
    twins[first_of_form.try_emplace(form_of_call(recording_, index), index).first->second].push_back(index);

  std::set<std::size_t> wrong;
  // A draw would void the wider runs as evidence for the whole graph.
  for (const bool draws : {false, true}) {
    Indices firsts = std::views::keys(twins) | std::ranges::to<std::vector>();
    std::erase_if(firsts, [&](std::size_t index) { return recording_.calls[index].statement.draws != draws; });
    for (const auto some : firsts | std::views::chunk(kCallsApart)) {
      if (!may_go_on_()) break;
      const Part part{accepted_by_eager({{some.begin(), some.end()}, true}), true};
      const PartCase written = case_of_part(recording_, part, frame_);
      for (const Divergence& symptom : symptoms_of(written.subject)) {
        const std::optional<std::size_t> owner = owner_of(symptom, written);
        wrong.insert_range(owner ? Indices{*owner} : find_by_halves(part, 0).value_or(Part{}).calls);
      }
    }
  }

  std::map<std::string, Indices> by_operator;
  for (const std::size_t index : wrong)
    by_operator[operator_of_function(recording_.calls[index].statement.op)].append_range(twins.at(index));
  std::vector<FaultyPart> found;
  for (const Indices& alike : std::views::values(by_operator)) {
    if (std::optional<FaultyPart> faulty = confirm({{alike.front()}}, alike)) found.push_back(std::move(*faulty));
  }
  std::ranges::sort(found, {}, [](const FaultyPart& each) { return each.part.calls; });
  return found;
}

// Whatever spans at most a quarter of the calls lies within the first half, the second or the middle one.
std::optional<Part> PartSearch::find_by_halves(const Part& part, int doubts) {
  const Case subject = case_of(part);
  if (!may_go_on_() || !is_valid(subject)) return std::nullopt;
  const std::vector<Divergence> symptoms = symptoms_of(subject);
  if (symptoms.empty() &&
      (doubts == 0 || std::ranges::all_of(runner_.run(Experiment{.subject = subject}).judgement, was_compared)))
    return std::nullopt;
  if (!symptoms.empty() && doubts > 0) {
    if (const auto lower = on_lower_backend(runner_, {truncated({subject, symptoms.front()}), symptoms.front()}))
      frame_.options = lower->subject.options;
  }
  const std::size_t size = part.calls.size();
  for (const std::size_t first : {std::size_t{0}, size / 2, (size + 2) / 4}) {
    if (size == 1) break;
    if (auto found = find_by_halves(slice_of(part, first, (size + 1) / 2), symptoms.empty() ? doubts - 1 : 0))
      return found;
  }
  return symptoms.empty() ? std::nullopt : std::optional(shrink(part));
}

Part PartSearch::shrink(Part part) {
  for (std::size_t count = std::max<std::size_t>(part.calls.size() / 4, 1); count > 0; count /= 2) {
    for (std::size_t first = 0; first < part.calls.size() && part.calls.size() > count && may_go_on_();) {
      Part rest = slice_of(part, 0, first);
      rest.calls.append_range(part.calls | std::views::drop(first + count));
      if (symptoms_of(case_of(rest)).empty()) {
        first += count;
      } else {
        part = std::move(rest);
      }
    }
  }
  return part;
}

// Plain data goes into all the inputs at once, and failing that into each that can do with it.
std::optional<FaultyPart> PartSearch::confirm(const Part& part, Indices alike) {
  exclude(alike);
  FaultyPart faulty{.part = part, .alike = std::move(alike), .failing = {.subject = canonical(case_of(part))}};
  const auto try_plain = [&](std::size_t first, std::size_t count) {
    Case plain = faulty.failing.subject;
    for (Call* call : steps_of<Call>(plain)) {
      for (TensorSpec* tensor : of_type<TensorSpec>(std::span(call->arguments).subspan(first, count)))
        make_plain(*tensor);
    }
    const std::vector<Divergence> symptoms = symptoms_of(plain);
    if (!symptoms.empty()) faulty.failing = {.subject = std::move(plain), .divergence = symptoms.front()};
    return !symptoms.empty();
  };
  const std::size_t inputs = faulty.failing.subject.program.main.parameters.size();
  if (try_plain(0, inputs)) return faulty;
  if (!try_plain(0, 0)) return std::nullopt;
  for (std::size_t index = 0; index < inputs && may_go_on_(); ++index) try_plain(index, 1);
  faulty.has_real_values = true;
  return faulty;
}

std::vector<FaultyPart> PartSearch::next() {
  if (std::vector<FaultyPart> found = try_calls_alone(); !found.empty()) return found;
  // What follows a backward pass may overwrite what that pass needs.
  const auto together = [this](std::size_t left, std::size_t right) {
    return recording_.calls[left].backward_passes == recording_.calls[right].backward_passes;
  };
  const Indices open = open_calls();
  for (const auto calls : open | std::views::chunk_by(together)) {
    const Part whole{{calls.begin(), calls.end()}};
    for (std::size_t first = 0; first == 0 || first + kOverlap < whole.calls.size();
         first += kCallsInStretch - kOverlap) {
      const std::optional<Part> part = find_by_halves(slice_of(whole, first, kCallsInStretch), kMostDoubts);
      if (!part) continue;
      std::set<std::string> sites;
      for (const std::size_t index : part->calls) sites.insert(site_of(recording_.calls[index]));
      Indices alike = open;
      std::erase_if(alike, [&](std::size_t index) { return !sites.contains(site_of(recording_.calls[index])); });
      if (std::optional<FaultyPart> faulty = confirm(*part, std::move(alike))) return {std::move(*faulty)};
    }
  }
  return {};
}

}  // namespace stalemate
