#include "fuzz/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "corpus/codec.hpp"
#include "corpus/delivery.hpp"
#include "corpus/walk.hpp"
#include "fuzz/generation/path_fitting.hpp"
#include "fuzz/generation/plan.hpp"
#include "harness/backends.hpp"

namespace stalemate {
namespace {

// A candidate costs about a millisecond. There are as many as keep that near a hundredth of the cost of running one.
int candidates_for(const std::string& backend) { return backend == "inductor" ? 4 : 2; }

// A mutant compiles much that its parent has compiled already, so most cases are new ones.
constexpr double kMutantShare = 0.15;
// These cases keep the code that the fast executor bypasses under test.
constexpr double kStockShare = 0.01;
// The scheduler names a parent for every case that finishes, and only its latest choices are worth keeping.
constexpr std::size_t kParentsKept = 8;
// A finding that is no known issue is worth this many new features.
constexpr double kFindingYield = 100;

}  // namespace

Search::Search(const CampaignOptions& options, const TargetInfo& target, std::int64_t cases_so_far)
    : options_(&options),
      target_(target),
      dice_(rc::Random({options.seed, static_cast<std::uint64_t>(cases_so_far), 0, 0})),
      corpus_(options.folder, target.torch_version),
      shares_(options.backend, options.guided),
      paths_(options.backend ? options.path.value_or(Path::compile) : options.path, target) {
  for (const Corpus::Entry& entry : corpus_.resumed()) schedule(entry.id, entry.features);
  // The scheduler keeps a case only for a feature of its own, and its id serves as one.
  for (const CaseId id : corpus_.inherited()) schedule(id, {&id, 1});
}

std::int64_t Search::follow(const std::filesystem::path& campaign) {
  const std::vector<Corpus::Entry> gained = corpus_.follow(campaign);
  for (const Corpus::Entry& entry : gained) schedule(entry.id, entry.features);
  return std::ssize(gained);
}

Candidate Search::next() {
  std::optional<Candidate> seed = next_seed();
  Candidate candidate = seed ? std::move(*seed) : most_novel(paths_.next());
  candidate.executor = dice_.chance(kStockShare) ? Executor::stock : options_->executor;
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

Candidate Search::most_novel(Path path) {
  const std::string backend = path == Path::compile ? shares_.next() : options_->backend.value_or(backend_like(path));
  const std::string route = route_of({.path = path, .backend = backend});
  std::optional<Case> parent;
  if (path == Path::compile && !parents_.empty() && dice_.chance(kMutantShare)) {
    parent = corpus_.load(parents_.back());
    parents_.pop_back();
    if (parent && !is_valid(*parent)) parent.reset();
    if (parent) parent->options = overridden(parent->options, path, backend);
  }

  const Usage* usage = options_->guided ? &usage_[route] : nullptr;
  GeneratorOptions plan = draw_plan(dice_, {.backend = backend, .usage = usage});
  Candidate best;
  std::vector<Feature> best_traits;
  double best_novelty = -1;
  for (int left = options_->guided ? candidates_for(backend) : 1; left > 0 || best_novelty < 0; --left) {
    // Some themes suit no case of some paths.
    if (left <= 0) plan = draw_plan(dice_, {.backend = backend, .usage = usage});
    const auto seed = static_cast<std::uint64_t>(dice_.between(0, std::numeric_limits<std::int64_t>::max() - 1));
    Case subject = parent ? mutate_case(*parent, seed, usage) : generate_case(seed, plan);
    if (!fit_to_path(subject, path, dice_)) continue;
    auto prediction = predict(subject);
    if (!prediction) continue;
    std::vector<Feature> traits = traits_of(subject, *prediction);
    if (const double score = novelty(subject, traits); score > best_novelty) {
      best_novelty = score;
      best_traits = std::move(traits);
      best = {.subject = std::move(subject), .prediction = std::move(*prediction)};
    }
  }
  for (const Feature trait : best_traits) ++trait_counts_[trait];
  usage_[route].add(parent ? Theme::none : plan.theme, parent ? nullptr : plan.knob, best.prediction);
  return best;
}

// The mean rarity of a case's traits, as if it had a few more that are common: a tiny case still pays for a compile.
double Search::novelty(const Case& subject, const std::vector<Feature>& traits) const {
  constexpr double kFixedCost = 4;
  double rarity = 0;
  for (const Feature trait : traits) {
    const auto count = trait_counts_.find(trait);
    rarity += count == trait_counts_.end() ? 1 : 1 / std::sqrt(1.0 + count->second);
  }
  double score = rarity / (static_cast<double>(traits.size()) + kFixedCost);
  if (avoided_.empty()) return score;

  const std::set<std::string> ops = operators_in(subject);
  const std::set<std::string> knobs = knobs_in(subject);
  for (const Avoided& avoided : avoided_) {
    const bool has_all = std::ranges::all_of(avoided.ops, [&](const auto& name) { return ops.contains(name); }) &&
                         std::ranges::all_of(avoided.knobs, [&](const auto& name) { return knobs.contains(name); });
    if (has_all) score *= 0.9;
  }
  return score;
}

void Search::learn(const Candidate& candidate, const Examination& examination) {
  const std::string backend = route_of(candidate.subject.options);
  const CaseId id = fingerprint(candidate.subject);
  const std::vector<Feature> features = features_of(candidate.subject, examination);
  const std::size_t fresh = corpus_.offer(id, candidate.subject, features);
  shares_.finish(backend, examination.cpu_s);
  paths_.finish(candidate.subject.options.path, examination.cpu_s);
  shares_.reward(backend, static_cast<double>(fresh));

  // The mutants of a case that diverges would mostly show the same bug again.
  if (!options_->guided || main_divergence(examination.judgement) != nullptr) return;
  if (const std::optional<CaseId> parent = schedule(id, features)) parents_.push_back(*parent);
  if (parents_.size() > kParentsKept) parents_.pop_front();
}

void Search::learn(const FindingReport& report) {
  if (!report.finding.known) shares_.reward(route_of(report.reduced.options), kFindingYield);
  if (report.finding.ops.empty() && report.finding.knobs.empty()) return;
  avoided_.push_back({.ops = report.finding.ops, .knobs = report.finding.knobs});
}

}  // namespace stalemate
