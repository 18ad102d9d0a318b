#include "fuzz/search/search.hpp"

#include <algorithm>
#include <limits>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/generation/path_fitting.hpp"
#include "fuzz/generation/plan.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

// A candidate costs about a five-hundredth of what running it would.
constexpr int kCandidates = 8;

// A mutant compiles much that its parent has compiled already. It gets this share once new cases show nothing new.
constexpr double kMostMutants = 0.15;
constexpr double kRecentCases = 50;
// These cases keep the code that the fast executor bypasses under test.
constexpr double kStockShare = 0.01;
// The scheduler names a parent for every case that finishes, and only its latest choices are worth keeping.
constexpr std::size_t kParentsKept = 8;
// A finding that is no known issue is worth this many new features.
constexpr double kFindingYield = 100;
// Candidates' scores differ by about this factor, so a likely repeat loses unless it has much else that is new.
constexpr double kRepeatWelcome = 0.7;

}  // namespace

Search::Search(const CampaignOptions& options, const TargetInfo& target, std::int64_t cases_so_far)
    : options_(&options),
      target_(target),
      rng_(rc::Random({options.seed, static_cast<std::uint64_t>(cases_so_far), 0, 0})),
      corpus_(options.folder, target.torch_version),
      shares_(options.backend, options.guided),
      paths_(options.backend ? options.path.value_or(Path::compile) : options.path, target) {
  for (const Corpus::Entry& entry : corpus_.resumed()) pick_parent(entry.id, entry.features);
  // The scheduler keeps a case only for a feature of its own, and its id serves as one.
  for (const CaseId id : corpus_.inherited()) pick_parent(id, {&id, 1});
}

std::int64_t Search::follow(const std::filesystem::path& campaign) {
  const std::vector<Corpus::Entry> gained = corpus_.follow(campaign);
  for (const Corpus::Entry& entry : gained) pick_parent(entry.id, entry.features);
  return std::ssize(gained);
}

Candidate Search::next() {
  std::optional<Candidate> seed = next_seed();
  Candidate candidate = seed ? std::move(*seed) : most_novel(next_path());
  candidate.executor = rng_.chance(kStockShare) ? Executor::stock : options_->executor;
  shares_.begin(route_of(candidate.subject.options));
  paths_.begin(candidate.subject.options.path);
  return candidate;
}

std::optional<Candidate> Search::next_seed() {
  while (seeds_used_ < options_->seeds.size()) {
    const Case& stored = options_->seeds[seeds_used_++];
    Case subject{
        .program = stored.program, .options = stored.options, .history = stored.history, .origin = stored.origin};
    subject.options = overridden(subject.options, options_->path, options_->backend);
    if (why_unavailable(target_, subject.options)) continue;
    if (auto prediction = predict(subject))
      return Candidate{.subject = std::move(subject), .prediction = std::move(*prediction)};
  }
  return std::nullopt;
}

Path Search::next_path() const {
  const Path usual = paths_.next();
  return options_->guided ? paths_.untried().value_or(usual) : usual;
}

std::optional<Case> Search::next_parent(Path path, const std::string& backend) {
  if (path != Path::compile || parents_.empty() || !rng_.chance(kMostMutants * barren_)) return std::nullopt;
  std::optional<Case> parent = corpus_.load(parents_.back());
  parents_.pop_back();
  if (!parent || !is_valid(*parent)) return std::nullopt;
  parent->options = overridden(parent->options, path, backend);
  return parent;
}

Candidate Search::most_novel(Path path) {
  const std::string backend = path == Path::compile ? shares_.next() : options_->backend.value_or(backend_like(path));
  const std::optional<Case> parent = next_parent(path, backend);
  Usage& used = usage_[route_of({.path = path, .backend = backend})];
  const Usage* usage = options_->guided ? &used : nullptr;
  GeneratorOptions plan = draw_plan(rng_, {.backend = backend, .usage = usage});
  if (!parent) used.add_turn(plan.theme, plan.knob);

  Candidate best;
  std::vector<Trait> best_traits;
  double best_score = -1;
  for (int left = options_->guided ? kCandidates : 1; left > 0 || best_score < 0; --left) {
    // Some themes suit no case of some paths.
    if (left <= 0) plan = draw_plan(rng_, {.backend = backend});
    const auto seed = static_cast<std::uint64_t>(rng_.between(0, std::numeric_limits<std::int64_t>::max() - 1));
    Case subject = parent ? mutate_case(*parent, seed, usage) : generate_case(seed, plan);
    if (!fit_to_path(subject, path, rng_)) continue;
    auto prediction = predict(subject);
    if (!prediction) continue;
    std::vector<Trait> traits = traits_of(subject, *prediction);
    const double score = welcome(subject) * novelty_.of(traits) / expected_cost(subject, *prediction);
    if (score > best_score) {
      best_score = score;
      best_traits = std::move(traits);
      best = {.subject = std::move(subject), .prediction = std::move(*prediction)};
    }
  }
  novelty_.add(best_traits);
  used.add_operators(parent ? Theme::none : plan.theme, best.prediction);
  return best;
}

// 1, and less for each finding whose ingredients the case has.
double Search::welcome(const Case& subject) const {
  double score = 1;
  if (avoided_.empty()) return score;

  const std::set<std::string> ops = operators_in(subject);
  const std::set<std::string> knobs = knobs_in(subject);
  for (const Avoided& avoided : avoided_) {
    const bool has_all = std::ranges::all_of(avoided.ops, [&](const auto& name) { return ops.contains(name); }) &&
                         std::ranges::all_of(avoided.knobs, [&](const auto& name) { return knobs.contains(name); });
    if (has_all) score *= kRepeatWelcome;
  }
  return score;
}

void Search::learn(const Candidate& candidate, const CaseResult& case_result) {
  const std::string backend = route_of(candidate.subject.options);
  const CaseId id = fingerprint(candidate.subject);
  const std::vector<Feature> features = features_of(candidate.subject, case_result);
  const std::size_t fresh = corpus_.offer(id, candidate.subject, features);
  shares_.finish(backend, case_result.cpu_s);
  paths_.finish(candidate.subject.options.path, case_result.cpu_s);
  shares_.reward(backend, static_cast<double>(fresh));
  barren_ += ((fresh == 0 ? 1 : 0) - barren_) / kRecentCases;

  // The mutants of a case that diverges would mostly show the same bug again.
  if (!options_->guided || main_divergence(case_result.judgement) != nullptr) return;
  if (const std::optional<CaseId> parent = pick_parent(id, features)) parents_.push_back(*parent);
  if (parents_.size() > kParentsKept) parents_.pop_front();
}

void Search::learn(const FindingReport& report) {
  if (!report.finding.known) shares_.reward(route_of(report.reduced.options), kFindingYield);
  if (report.finding.ops.empty() && report.finding.knobs.empty()) return;
  avoided_.push_back({.ops = report.finding.ops, .knobs = report.finding.knobs});
}

}  // namespace stalemate
