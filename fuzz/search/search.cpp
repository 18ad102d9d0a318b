#include "fuzz/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/generation/path_fitting.hpp"
#include "fuzz/generation/plan.hpp"
#include "fuzz/search/statistics.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

// A candidate costs about a five-hundredth of what running it would.
constexpr int kCandidates = 8;

// A mutant compiles much that its parent has compiled already. It gets this share once new cases show nothing new.
constexpr double kMostMutants = 0.3;
constexpr double kRecentCases = 50;
// These cases keep the code that the fast executor bypasses under test.
constexpr double kStockShare = 0.01;
// A finding that is no known issue is worth this many new features.
constexpr double kFindingYield = 100;
// Candidates' scores seldom differ by this factor, so a likely repeat loses unless it has much else that is new.
constexpr double kRepeatPenalty = 0.25;
// This share of cases is chosen with no such penalty, since a second bug may need the same things as the first.
constexpr double kUnsteeredShare = 0.1;
// Nearly every draw fits its path, so this many failures mean that none can.
constexpr int kMostDraws = 1000;

}  // namespace

Search::Search(SearchOptions options, const TargetInfo& target, std::int64_t cases_so_far)
    : options_(std::move(options)),
      target_(target),
      rng_(rc::Random({options_.seed, static_cast<std::uint64_t>(cases_so_far), 0, 0})),
      corpus_(options_.folder, target.torch_version),
      shares_(options_.backend, options_.guided),
      paths_(options_.backend ? options_.path.value_or(Path::compile) : options_.path, target) {
  for (const Corpus::Entry& entry : corpus_.resumed()) add_parent(entry.id, entry.features);
  for (const CaseId id : corpus_.inherited()) add_parent(id, {});
}

std::int64_t Search::follow(const std::filesystem::path& campaign) {
  const std::vector<Corpus::Entry> gained = corpus_.follow(campaign);
  for (const Corpus::Entry& entry : gained) add_parent(entry.id, entry.features);
  return std::ssize(gained);
}

void Search::use_catalogue(Pool& pool, const Catalogue& catalogue, GivesUp gives_up) {
  const bool may_export = !options_.backend && !options_.path && !why_unavailable(target_, {.path = Path::exported});
  if (catalogue.functions.empty()) return;
  CallCases& calls = calls_.emplace(pool, catalogue, options_.backend.has_value(), may_export, std::move(gives_up));
  for (const Case& seed : options_.seeds) calls.add_seed(seed);
}

Candidate Search::next(const CallBacklog& backlog) {
  std::optional<Candidate> seed = next_seed();
  Candidate candidate = seed ? std::move(*seed) : draw(next_path(), backlog);
  candidate.executor = rng_.chance(kStockShare) ? Executor::stock : options_.executor;
  if (candidate.route.empty()) {
    candidate.route = route_of(candidate.subject.options);
    candidate.path = candidate.subject.options.path;
  }
  if (calls_) candidate.screening_cpu_s = calls_->take_cpu_s();
  shares_.begin(candidate.route);
  paths_.begin(candidate.path);
  return candidate;
}

std::optional<Candidate> Search::next_seed() {
  while (seeds_used_ < options_.seeds.size()) {
    const Case& stored = options_.seeds[seeds_used_++];
    Case subject{
        .program = stored.program, .options = stored.options, .history = stored.history, .origin = stored.origin};
    subject.options = overridden(subject.options, options_.path, options_.backend);
    if (why_unavailable(target_, subject.options)) continue;
    if (auto prediction = predict(subject))
      return Candidate{.subject = std::move(subject), .prediction = std::move(*prediction)};
  }
  return std::nullopt;
}

Path Search::next_path() const {
  const Path usual = paths_.next();
  return options_.guided ? paths_.untried().value_or(usual) : usual;
}

// A parent moves to the backend whose turn it is, unless it is general Python, which would be wasted on a costly one.
std::optional<Case> Search::next_parent(Path path, const std::string& backend) {
  if (path != Path::compile || !options_.guided || !rng_.chance(kMostMutants * stall_rate_)) return std::nullopt;
  const std::optional<CaseId> id = rounds_.open_parent();
  if (!id) return std::nullopt;
  std::optional<Case> parent = corpus_.load(*id);
  if (!parent || !is_valid(*parent) || has_direct_calls(parent->program)) {
    rounds_.skip_parent();
    return std::nullopt;
  }
  if (!options_.backend && has_python(*parent) && backend_of(backend).stage != Stage::capture) return std::nullopt;
  parent->options = overridden(parent->options, path, backend);
  return parent;
}

Candidate Search::draw(Path path, const CallBacklog& backlog) {
  const std::string backend = path == Path::compile ? shares_.next() : options_.backend.value_or(backend_like(path));
  if (std::optional<Case> retry = calls_ && path == Path::compile ? calls_->next_retry(backend, rng_) : std::nullopt) {
    return {.subject = *retry, .prediction = predict(*retry).value(), .route = backend};
  }
  std::optional<Case> parent = next_parent(path, backend);
  Usage& used = usage_[route_of({.path = path, .backend = backend})];
  GeneratorOptions plan;
  // A theme that has nothing to offer has had its turn all the same.
  do {
    plan = draw_plan(rng_, {.backend = backend,
                            .usage = options_.guided ? &used : nullptr,
                            .has_catalogue = calls_ && !parent && path == Path::compile});
    if (!parent) used.add_turn(plan.theme, plan.knob);
    if (std::optional<Candidate> candidate = draw_calls(plan, backlog)) return std::move(*candidate);
  } while (needs_catalogue(plan.theme));

  const Theme theme = parent ? Theme::none : plan.theme;
  Candidate best = most_novel(path, plan, std::move(parent));
  used.add_operators(theme, best.prediction);
  if (calls_ && !has_python(best.subject)) calls_->add_setting(best.subject.options, rng_);
  return best;
}

std::optional<Candidate> Search::draw_calls(const GeneratorOptions& plan, const CallBacklog& backlog) {
  std::optional<Case> subject =
      calls_ && needs_catalogue(plan.theme) ? calls_->draw(plan, backlog, rng_) : std::nullopt;
  if (!subject || !is_valid(*subject)) return std::nullopt;
  if (calls_ && plan.theme != Theme::suspects) calls_->add_setting(subject->options, rng_);
  Prediction prediction = predict(*subject).value();
  return Candidate{.subject = std::move(*subject), .prediction = std::move(prediction), .route = plan.backend};
}

Candidate Search::most_novel(Path path, GeneratorOptions plan, std::optional<Case> parent) {
  const Usage* usage = plan.usage;
  const std::string backend = plan.backend;
  const bool is_steered = !rng_.chance(kUnsteeredShare);
  Candidate best;
  std::vector<Trait> best_traits;
  double best_score = -1;
  for (int left = options_.guided ? kCandidates : 1; left > 0 || best_score < 0; --left) {
    // Some themes suit no case of some paths.
    if (left <= 0) {
      plan = draw_plan(rng_, {.backend = backend});
      parent.reset();
    }
    if (left < -kMostDraws) throw InputError(fmt::format("cannot generate a case for the path {}", name_of(path)));
    const auto seed = static_cast<std::uint64_t>(rng_.between(0, std::numeric_limits<std::int64_t>::max() - 1));
    Case subject = parent ? mutate_case(*parent, seed, usage) : generate_case(seed, plan);
    if (!fit_to_path(subject, path, rng_)) continue;
    auto prediction = predict(subject);
    if (!prediction) continue;
    std::vector<Trait> traits = traits_of(subject, *prediction);
    const double score =
        (is_steered ? repeat_penalty(subject) : 1) * novelty_.of(traits) / expected_cost(subject, *prediction);
    if (score > best_score) {
      best_score = score;
      best_traits = std::move(traits);
      best = {.subject = std::move(subject), .prediction = std::move(*prediction)};
    }
  }
  novelty_.add(best_traits);
  best.is_mutant = parent.has_value();
  if (parent) rounds_.begin_mutant();
  return best;
}

// A factor of 1, and less for each cause whose needs the case has.
double Search::repeat_penalty(const Case& subject) const {
  if (avoided_.empty()) return 1;
  const PossibleNeeds possible = possible_needs(subject);
  return std::pow(kRepeatPenalty,
                  std::ranges::count_if(avoided_, [&](const auto& needs) { return has_needs(possible, needs); }));
}

void Search::learn(const Candidate& candidate, const CaseResult& case_result) {
  const std::string& backend = candidate.route;
  const double cpu_s = case_result.cpu_s + candidate.screening_cpu_s;
  if (calls_) calls_->learn(candidate.subject, case_result.judgement, case_result.cpu_s);
  const CaseId id = fingerprint(candidate.subject);
  const std::vector<Feature> features = features_of(candidate.subject, case_result);
  const std::size_t fresh = corpus_.offer(id, candidate.subject, features);
  shares_.finish(backend, cpu_s);
  paths_.finish(candidate.path, cpu_s);
  shares_.reward(backend, static_cast<double>(fresh));
  stall_rate_ += ((fresh == 0 ? 1 : 0) - stall_rate_) / kRecentCases;

  const bool diverges = main_divergence(case_result.judgement) != nullptr;
  usage_[backend].add_python_rows(candidate.subject, diverges || !was_traced_whole(case_result.judgement));
  // The mutants of a case that diverges would mostly show the same bug again.
  const std::size_t worth = diverges ? 0 : fresh;
  if (candidate.is_mutant) {
    rounds_.finish_mutant(id, features, worth);
  } else if (options_.guided && worth > 0 && !has_direct_calls(candidate.subject.program)) {
    add_parent(id, features);
  }
}

void Search::learn(const FindingReport& report) {
  if (!report.finding.known) shares_.reward(route_of(report.reduced.options), kFindingYield);
  const std::vector<Need> needs = report.finding.needs.value_or(std::vector<Need>{});
  if (!std::ranges::all_of(needs, is_of_compiler)) avoided_.push_back(needs);
}

}  // namespace stalemate
