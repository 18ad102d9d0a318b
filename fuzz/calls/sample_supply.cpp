#include "fuzz/calls/sample_supply.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/operators/typed_names.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/calls/sample_edits.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "harness/emitter/direct_calls.hpp"
#include "oracles/paths.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// About a CPU second, beside which starting a process hardly counts. A pattern has a dozen operators.
constexpr std::size_t kScreenedAtOnce = 200;
constexpr std::size_t kPatternsAtOnce = 30;
constexpr std::chrono::seconds kScreeningLimit{20};
constexpr std::chrono::milliseconds kPollEvery{50};
constexpr std::size_t kMostValidKept = 600;
// By then an operator is probably for another device, or for sparse tensors.
constexpr int kMostFailedGuesses = 6;
constexpr double kWithGradients = 0.25;
// A variant costs about a thirtieth of its screening.
constexpr int kVariants = 5;
// A suspect's rank is its forecast's place plus its oddness. Below this are the wrong values and errors of public
// functions, the wrong values of ATen's own, and the checks that a public function loses after one edit.
constexpr double kRemoteRank = 6;

bool is_refused(Forecast forecast) { return forecast == Forecast::lost_check || forecast == Forecast::refused_late; }

// Programs call a public function. Its own ATen operator adds only the arguments that Python cannot reach.
int turns_in_round(const Callable& function, SampleGroup group) {
  if (function.name.starts_with(kPatternPrefix) != (group == SampleGroup::patterns)) return 0;
  if (names_module_class(function.name) || function.name.starts_with(kOptimizerPrefix)) return 0;
  // An overload that only fills a given tensor is generated from another, and needs a tensor of just the right shape.
  const auto is_output = [](const Parameter& each) {
    return each.keyword_only && !each.optional && each.kind.starts_with("tensor");
  };
  if (function.samples.empty() && std::ranges::any_of(function.parameters, is_output)) return 0;
  if (function.name.starts_with(kMethodPrefix) || function.name.starts_with("torch.ops.")) return 1;
  return group == SampleGroup::patterns ? 1
                                        : 4 + static_cast<int>(std::min<std::size_t>(function.parameters.size(), 6));
}

// How unlike a program that people write it is.
double oddness_of(const CallSample& sample, int edits) {
  const std::string& function = sample.program.main.body.back().op;
  const auto is_rare = [](const Argument& each) {
    const auto* tensor = std::get_if<TensorSpec>(&each);
    return tensor != nullptr && !kAnyDType.contains(tensor->dtype);
  };
  // That eager has no kernel for a dtype is the commonest of lost checks by far.
  const bool lacks_kernel = sample.screening.value_or(Screening{}).detail.starts_with("NotImplementedError");
  return edits + (lacks_kernel ? 2 : 0) + (function.starts_with("torch.ops.") ? 3 : 0) +
         (std::ranges::any_of(sample.arguments, is_rare) ? 2 : 0) +
         (operators_meant_by(operator_of_function(function)).empty() ? 1 : 0);
}

std::string kind_of_operands(const CallSample& sample) {
  const std::vector<const TensorSpec*> tensors = of_type<TensorSpec>(sample.arguments);
  const auto any = [&](auto holds) { return std::ranges::any_of(tensors, holds); };
  return fmt::format("{} {}", any([](const TensorSpec* each) { return kComplex.contains(each->dtype); }),
                     any([](const TensorSpec* each) { return each->shape.size() > 1; }));
}

}  // namespace

void screen_samples(Pool& pool, std::vector<CallSample>& samples, double& cpu_s, const GivesUp& gives_up) {
  // A call with wrong arguments may write out of bounds, so the process runs nothing else.
  std::future<JobResult> future = pool.submit(
      {.scripts = {emit_screening(samples)}, .clean_process = true, .urgent = true, .time_limit = kScreeningLimit});
  while (future.wait_for(kPollEvery) != std::future_status::ready) {
    if (gives_up && gives_up()) return;
  }
  const JobResult result = future.get();
  cpu_s += result.cpu_s;
  for (const StepObservation& step : result.observations.front().steps) {
    if (const auto* text = std::get_if<PythonData>(leaf_at(step, "screening")))
      samples.at(step.step).screening = parse_screening(text->repr);
  }
}

SampleSupply::SampleSupply(Pool& pool, const Catalogue& catalogue, GivesUp gives_up)
    : pool_(&pool), catalogue_(&catalogue), gives_up_(std::move(gives_up)), aliasing_(catalogue) {}

double SampleSupply::take_cpu_s() { return std::exchange(cpu_s_, 0); }

void SampleSupply::add_seed(CallSample sample) { guessed_[&seeds_.emplace_back()] = std::move(sample); }

bool SampleSupply::favour(std::vector<const Callable*> functions) {
  std::erase_if(functions, [&](const Callable* each) {
    return turns_in_round(*each, SampleGroup::operators) == 0 || !filter_.wants(each->name);
  });
  if (functions != favoured_) valid_[SampleGroup::favoured].clear();
  favoured_ = std::move(functions);
  return !favoured_.empty();
}

const Callable* SampleSupply::next_function(SampleGroup group, Rng& rng) {
  if (group == SampleGroup::favoured) return rng.pick(favoured_);
  if (group == SampleGroup::seeds) return &seeds_.at(rng.below(seeds_.size()));
  std::vector<const Callable*>& turns = turns_[group];
  if (turns.empty()) {
    for (const Callable& function : catalogue_->functions) {
      const bool is_hopeless = failed_guesses_[&function] >= kMostFailedGuesses && !guessed_.contains(&function);
      if (!is_hopeless && filter_.wants(function.name))
        turns.insert(turns.end(), turns_in_round(function, group), &function);
    }
    rng.shuffle(turns);
  }
  if (turns.empty()) return nullptr;
  const Callable* function = turns.back();
  turns.pop_back();
  return function;
}

CallSample SampleSupply::draw_sample(Candidate& candidate, Rng& rng) {
  const Callable& function = *candidate.function;
  std::vector<CallSample> seeds = samples_of(function);
  if (guessed_.contains(&function)) seeds.push_back(guessed_.at(&function));
  candidate.is_guess = seeds.empty();
  if (candidate.is_guess) return guess_sample(function, *catalogue_, rng);
  std::map<Need, int>& tried = tried_[&function];
  CallSample best;
  PossibleNeeds best_needs;
  double best_score = -1;
  for (int left = kVariants; left > 0; --left) {
    CallSample sample = rng.pick(seeds);
    sample.screening.reset();
    if (filter_.dtypes) cast_into(sample, *filter_.dtypes, rng);
    const int edits = sample.role == SampleRole::invalid ? 0 : rng.weighted<int>({{1, 0}, {6, 1}, {4, 2}, {1, 3}});
    for (int count = 0; count < edits; ++count) edit_sample(sample, *catalogue_, rng);
    if (rng.chance(kWithGradients) && std::ranges::none_of(sample.program.main.body, is_write))
      require_gradients_of(sample);
    const Case subject = case_of_sample(sample);
    PossibleNeeds needs = is_valid(subject) && filter_.allows(subject) ? possible_needs(subject) : PossibleNeeds{};
    double score = 0;
    for (const Need& need : std::views::keys(needs)) score += std::pow(1 + tried[need], -2);
    // Each further edit is one more reason for eager to refuse the call.
    score /= std::max(edits, 1);
    if (score <= best_score) continue;
    std::tie(best, best_needs, best_score) = std::tuple(std::move(sample), std::move(needs), score);
    candidate.edits = edits;
  }
  for (const Need& need : std::views::keys(best_needs)) ++tried[need];
  return best;
}

void SampleSupply::take_in(CallSample sample, const Candidate& candidate, SampleGroup group, Rng& rng) {
  // A guess that eager refuses is mostly nonsense, which shows no lost check that anyone would meet.
  const Forecast forecast = sample.screening.value_or(Screening{}).forecast;
  const bool runs = forecast <= Forecast::breaks && !is_refused(forecast);
  if (candidate.is_guess && runs) guessed_.emplace(candidate.function, sample);
  if (candidate.is_guess && !runs) ++failed_guesses_[candidate.function];
  if (!runs && (candidate.is_guess || group == SampleGroup::aliasing)) return;
  if (group == SampleGroup::aliasing && forecast >= Forecast::valid && !aliasing_.accept(sample)) return;
  if (!sort_out(sample, candidate.edits, rng)) return;
  std::deque<CallSample>& valid = valid_[group];
  // An operator that no sample reaches goes to the front.
  valid.insert(candidate.is_guess ? valid.begin() : valid.end(), std::move(sample));
}

double SampleSupply::screen_more(SampleGroup group, Rng& rng) {
  std::vector<CallSample> samples;
  std::vector<Candidate> candidates;
  const bool are_few = group == SampleGroup::patterns || group >= SampleGroup::seeds;
  for (std::size_t left = are_few ? kPatternsAtOnce : kScreenedAtOnce; left > 0; --left) {
    Candidate candidate;
    if (group != SampleGroup::aliasing) {
      candidate.function = next_function(group, rng);
      if (candidate.function == nullptr) return 0;
    }
    CallSample sample = group == SampleGroup::aliasing ? aliasing_.draw(rng) : draw_sample(candidate, rng);
    if (const Case subject = case_of_sample(sample); !is_valid(subject) || !filter_.allows(subject)) continue;
    samples.push_back(std::move(sample));
    candidates.push_back(candidate);
  }
  double cpu_s = 0;
  screen_samples(*pool_, samples, cpu_s, gives_up_);
  for (auto&& [sample, candidate] : std::views::zip(samples, candidates))
    take_in(std::move(sample), candidate, group, rng);
  valid_[group].resize(std::min(valid_[group].size(), kMostValidKept));
  return cpu_s;
}

bool SampleSupply::sort_out(const CallSample& sample, int edits, Rng& rng) {
  const Screening screening = sample.screening.value_or(Screening{});
  // The programs of that group are compiled without fullgraph.
  if (screening.forecast == Forecast::breaks && valid_[SampleGroup::aliasing].size() < kMostValidKept)
    valid_[SampleGroup::aliasing].push_back(sample);
  if (screening.forecast >= Forecast::valid) return screening.forecast == Forecast::valid;
  const Statement& call = sample.program.main.body.back();
  // An operator that trusts its operands makes no check that could be lost.
  if (is_refused(screening.forecast) && trusts_its_operands(call.op)) return false;
  // An operator can be wrong in several ways, and no message tells them apart.
  const std::string variant = screening.forecast == Forecast::differs ? kind_of_operands(sample) : "";
  const std::string key = fmt::format("{} {} {} {}", operator_of_function(call.op),
                                      std::to_underlying(screening.forecast), screening.detail, variant);
  if (suspected_.insert(key).second)
    suspects_.emplace(std::to_underlying(screening.forecast) + oddness_of(sample, edits) + rng.fraction(), sample);
  return false;
}

std::vector<CallSample> SampleSupply::take_valid(SampleGroup group, std::size_t count, Rng& rng) {
  std::deque<CallSample>& valid = valid_[group];
  if (valid.size() < count) cpu_s_ += screen_more(group, rng);
  const auto end = valid.begin() + static_cast<std::ptrdiff_t>(std::min(count, valid.size()));
  std::vector<CallSample> taken(std::make_move_iterator(valid.begin()), std::make_move_iterator(end));
  valid.erase(valid.begin(), end);
  return taken;
}

std::optional<CallSample> SampleSupply::take_suspect(const std::function<bool(Forecast)>& is_wanted, bool remote) {
  const auto found = std::ranges::find_if(suspects_, [&](const auto& entry) {
    const auto is_its_function = [&](const Callable* each) {
      return each->name == entry.second.program.main.body.back().op;
    };
    return is_wanted(entry.second.screening.value().forecast) &&
           (filter_.seeks_suspects || std::ranges::any_of(favoured_, is_its_function));
  });
  if (found == suspects_.end() || (!remote && found->first >= kRemoteRank)) return std::nullopt;
  return std::move(suspects_.extract(found).mapped());
}

}  // namespace stalemate
