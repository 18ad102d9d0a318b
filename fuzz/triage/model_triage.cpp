#include "fuzz/triage/model_triage.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "fuzz/blame/culprit.hpp"
#include "fuzz/locate/module_search.hpp"
#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/cause.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// For one divergence. It lets a large model be compiled a dozen times.
constexpr double kLocatingBudget = 600;
// What it takes to write up the part that has been found.
constexpr double kSecondsForPart = 10;
// More causes than this in one model mean a target that is wrong nearly everywhere.
constexpr std::size_t kMostCulprits = 6;

std::string common_module(const Recording& recording, const Part& part) {
  const std::string& last = recording.calls[part.calls.back()].module;
  const auto holds_all = [&](const std::string& outer) {
    return std::ranges::all_of(
        part.calls, [&](std::size_t index) { return is_within(recording, recording.calls[index].module, outer); });
  };
  std::string module = last;
  while (!holds_all(module) && recording.callers.contains(module)) module = recording.callers.at(module);
  return name_of_module(module).empty() ? last : module;
}

void set_place(Finding& finding, const Recording& recording, const FaultyPart& faulty) {
  const std::string module = common_module(recording, faulty.part);
  finding.module = name_of_module(module);
  finding.line = recording.calls[faulty.part.calls.back()].line;
  finding.has_real_values = faulty.has_real_values;
  for (const std::size_t index : faulty.alike) {
    const std::string other = name_of_module(recording.calls[index].module);
    const bool is_own = !finding.module.empty() && is_within(recording, recording.calls[index].module, module);
    if (!is_own && !other.empty() && !std::ranges::contains(finding.other_modules, other))
      finding.other_modules.push_back(other);
  }
  finding.workaround.clear();
  finding.search_note = "No workaround was found that makes the whole model agree.";
}

}  // namespace

bool ModelTriage::may_go_on() const {
  return runner_.cpu_s() - began_at_cpu_s_ < kLocatingBudget && services_.seconds_left() > kSecondsForPart;
}

Workaround ModelTriage::proven() const {
  Workaround all;
  for (const Cure& cure : cures_) all.add(cure.workaround);
  return all;
}

// The whole history is run, so that its other diverging steps need no run of their own. A workaround's graph breaks can
// use up Dynamo's limit on recompiles, which leaves a late step without a verdict. Its call is then tried by itself.
bool ModelTriage::is_cured(const FailingCase& failing, const Workaround& workaround) {
  const auto cures = [&](const FailingCase& each) -> std::optional<bool> {
    const Judgement judgement = runner_.run(with_workaround(each.subject, workaround)).judgement;
    const auto step = std::ranges::find(judgement, each.divergence.step, &StepVerdict::step);
    if (step == judgement.end() || !was_compared(*step)) return std::nullopt;
    const auto* divergence = std::get_if<Divergence>(&step->verdict);
    return divergence == nullptr || severity_of(divergence->kind) == Severity::minor;
  };
  if (const std::optional<bool> whole = cures(failing)) return *whole;
  const Case shorter = first_and_last_call({truncated(failing), failing.divergence});
  return runner_.showing(shorter, failing.divergence).and_then(cures).value_or(false);
}

// Each culprit gets its candidate at this place, or else its last.
bool ModelTriage::try_candidates(const FailingCase& failing, const std::vector<Culprit>& culprits, std::size_t place) {
  const auto candidate_of = [&](const Culprit& culprit) {
    return culprit.candidates.empty() ? Workaround{}
                                      : culprit.candidates[std::min(place, culprit.candidates.size() - 1)];
  };
  Workaround all = proven();
  for (const Culprit& culprit : culprits) all.add(candidate_of(culprit));
  if (all == proven() || !is_cured(failing, all)) return false;
  for (const Culprit& culprit : culprits) {
    const std::string& signature = culprit.finding.signature;
    auto cure = std::ranges::find(cures_, signature, [](const Cure& each) { return each.finding.signature; });
    if (cure == cures_.end()) cure = cures_.insert(cure, {.finding = culprit.finding});
    cure->workaround.add(candidate_of(culprit));
    const std::string python = python_workaround(cure->workaround, failing.subject);
    services_.amend(signature, [&](Finding& finding) {
      finding.workaround = python;
      finding.search_note = python.empty() ? "No supported workaround was found." : "";
    });
  }
  return true;
}

std::optional<Finding> ModelTriage::search_parts(const FailingCase& failing, const Recording& recording,
                                                 std::vector<Culprit>& culprits) {
  PartSearch search(runner_, recording, failing, [this] { return may_go_on(); });
  for (const std::string& name : proven().left_out) {
    for (const auto& [index, call] : std::views::enumerate(recording.calls)) {
      if (call.statement.op == name || is_within(recording, call.module, name))
        search.exclude({static_cast<std::size_t>(index)});
    }
  }
  for (std::size_t tried = 0; tried < kMostCulprits && may_go_on();) {
    const std::vector<FaultyPart> parts = search.next();
    if (parts.empty()) break;
    for (const FaultyPart& faulty : parts | std::views::take(kMostCulprits)) {
      ++tried;
      FailingCase own = faulty.failing;
      own.seen_s = failing.seen_s;
      const std::optional<Finding> finding = services_.conclude(own, [&](Finding& made) {
        made.model = label_of(failing.subject.program.model.value_or(UserModel{}));
        set_place(made, recording, faulty);
      });
      if (finding) culprits.push_back({*finding, workarounds_for(recording, faulty, *finding)});
    }
    if (try_candidates(failing, culprits, 0)) return culprits.front().finding;
  }
  const auto has_more = [&](std::size_t place) {
    return std::ranges::any_of(culprits, [&](const Culprit& each) { return place < each.candidates.size(); });
  };
  for (std::size_t place = 1; has_more(place) && may_go_on(); ++place) {
    if (try_candidates(failing, culprits, place)) return culprits.front().finding;
  }
  return std::nullopt;
}

std::optional<Finding> ModelTriage::conclude_whole(const FailingCase& failing, const std::string& module,
                                                   std::string note) {
  // The bugs that have been explained stay out of the case, where they would be taken for this one.
  FailingCase rest = failing;
  rest.subject = with_workaround(failing.subject, proven()).subject;
  if (!proven().left_out.empty()) rest = runner_.showing(truncated(rest), failing.divergence).value_or(failing);
  rest.seen_s = failing.seen_s;
  rest.seen_on = failing.seen_on;
  const std::optional<Finding> finding = services_.conclude(rest, [&](Finding& made) {
    made.module = name_of_module(module);
    made.search_note = note;
    if (patches_pytorch(made.workaround)) made.workaround.clear();
  });
  const std::vector<Workaround> candidates = {{.left_out = {module}}};
  if (finding && can_leave_out(module) && may_go_on() && try_candidates(failing, {{*finding, candidates}}, 0))
    services_.amend(finding->signature, [&](Finding& made) { made.search_note = note; });
  return finding;
}

std::optional<Finding> ModelTriage::locate(const FailingCase& failing) {
  const Case last = first_and_last_call({truncated(failing), failing.divergence});
  const Recording recording = record_call(runner_, last, kSampledValues);
  std::vector<Culprit> culprits;
  if (std::optional<Finding> finding = search_parts(failing, recording, culprits)) return finding;

  const FailingCase rest{with_workaround(failing.subject, proven()).subject, failing.divergence};
  const std::string module = smallest_wrong_module(runner_, rest, recording, [this] { return may_go_on(); });
  // Only a wrong element can depend on which values the sample has lost.
  if (failing.divergence.property == Property::elements && culprits.empty() && may_go_on()) {
    if (auto finding = search_parts(failing, record_call(runner_, last, kRealValues, module), culprits)) return finding;
  }
  given_up_.emplace(failing.divergence.kind, failing.divergence.symptom);
  std::string note = "No calls of the model go wrong in this way once they are recorded";
  if (!culprits.empty()) note = "No run has shown that the calls which were found explain all of the model's error";
  if (!may_go_on()) note = "The search for the calls at fault ran out of time";
  note += ", so the reproducer needs the model.";
  if (module.empty()) note += " No module was found that goes wrong when it alone is compiled.";
  return conclude_whole(failing, module, note);
}

// A wrong result leaves its backward pass without a verdict, and a wrong state all that follows.
void ModelTriage::explain_what_was_hidden(const FailingCase& failing) {
  for (std::size_t after = failing.divergence.step; may_go_on();) {
    const Judgement judgement = runner_.run(with_workaround(failing.subject, proven())).judgement;
    const Divergence* hidden = main_divergence(judgement);
    if (hidden == nullptr || hidden->step <= after || severity_of(hidden->kind) == Severity::minor) return;
    after = hidden->step;
    locate({.subject = failing.subject, .divergence = *hidden, .seen_s = failing.seen_s});
  }
}

std::optional<Finding> ModelTriage::explain(const FailingCase& failing) {
  began_at_cpu_s_ = runner_.cpu_s();
  const Kind kind = failing.divergence.kind;
  if (kind == Kind::hang || severity_of(kind) == Severity::minor)
    return conclude_whole(failing, "", "A hang or a minor difference is not looked for within the model.");
  try {
    if (!cures_.empty() && is_cured(failing, proven())) {
      const auto same = std::ranges::find(cures_, kind, [](const Cure& cure) { return cure.finding.kind; });
      return (same == cures_.end() ? cures_.front() : *same).finding;
    }
    if (given_up_.contains({kind, failing.divergence.symptom}))
      return conclude_whole(failing, "",
                            "The search for the calls at fault gave up on an earlier divergence like this.");
    const std::optional<Finding> finding = locate(failing);
    if (!cures_.empty()) explain_what_was_hidden(failing);
    return finding;
  } catch (const Abandoned&) {
    return services_.conclude(failing,
                              [](Finding& made) { made.search_note = "The time was up before it was located."; });
  }
}

}  // namespace stalemate
