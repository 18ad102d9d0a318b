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
#include "fuzz/generation/cuda_variation.hpp"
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
// Of Inductor's cases, where the target has Triton. Such a case costs about half as much as one with C++ kernels.
constexpr double kTritonShare = 0.5;
// Of a backend's cases, while its sweep lasts. The rest keep a short campaign from testing plain calls alone.
constexpr double kSweptShare = 0.85;
// A finding that is no known issue is worth this many new features.
constexpr double kFindingYield = 100;
// Candidates' scores seldom differ by this factor, so a likely repeat loses unless it has much else that is new.
constexpr double kRepeatPenalty = 0.25;
// This share of cases is chosen with no such penalty, since a second bug may need the same things as the first.
constexpr double kUnsteeredShare = 0.1;
// Nearly every draw fits its path and its aim, so this many failures mean that none can.
constexpr int kMostPlans = 100;
constexpr int kMostDraws = 24;
// One call that a backend declines loses the others in its graph.
constexpr int kCallsAtRisk = 3;

// Of Inductor's cases on this target.
double share_of(Codegen codegen, const TargetInfo& target) {
  const bool on_gpu = !target.triton.empty() && !target.interprets_triton();
  if (on_gpu) return codegen == Codegen::triton ? 1 : 0;
  if (target.codegen || !target.interprets_triton()) return codegen == target.codegen.value_or(Codegen::cpp) ? 1 : 0;
  return codegen == Codegen::triton ? kTritonShare : 1 - kTritonShare;
}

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

void Search::begin_sweeps(const Catalogue& catalogue) {
  for (const Backend& backend : stock_backends()) {
    for (const Codegen codegen : {Codegen::cpp, Codegen::triton}) {
      const bool has_turns = backend.has_kernels ? share_of(codegen, target_) > 0 : codegen == Codegen::cpp;
      if (has_turns && options_.backend.value_or(std::string(backend.name)) == backend.name)
        sweeps_.try_emplace({std::string(backend.name), codegen}, backend, codegen, catalogue, rng_);
    }
  }
}

bool Search::is_sweeping(std::optional<std::string_view> backend) const {
  return std::ranges::any_of(sweeps_, [&](const auto& entry) {
    return !entry.second.empty() && entry.first.first == backend.value_or(entry.first.first);
  });
}

std::int64_t Search::follow(const std::filesystem::path& campaign) {
  const std::vector<Corpus::Entry> gained = corpus_.follow(campaign);
  for (const Corpus::Entry& entry : gained) add_parent(entry.id, entry.features);
  return std::ssize(gained);
}

void Search::use_catalogue(Pool& pool, const Catalogue& catalogue, GivesUp gives_up) {
  const bool may_export = !options_.backend && !options_.path && !why_unavailable(target_, {.path = Path::exported});
  if (options_.sweeps) begin_sweeps(catalogue);
  if (catalogue.functions.empty()) return;
  CallCases& calls = calls_.emplace(pool, catalogue, options_.backend.has_value(), may_export, std::move(gives_up));
  if (options_.aiming != nullptr) calls.aim(options_.aiming->sample_filter());
  for (const Case& seed : options_.seeds) calls.add_seed(seed);
}

Candidate Search::next(const CallBacklog& backlog) {
  std::optional<Candidate> seed = next_seed();
  codegen_ = rng_.chance(share_of(Codegen::triton, target_)) ? Codegen::triton : Codegen::cpp;
  Candidate candidate = seed ? std::move(*seed) : draw_anywhere(backlog);
  if (!seed) choose_kernels(candidate.subject);
  if (!seed && target_.device_type() == "cuda") {
    vary_for_cuda(candidate.subject, rng_);
    candidate.prediction = predict(candidate.subject).value();
  }
  candidate.executor = rng_.chance(kStockShare) ? Executor::stock : options_.executor;
  if (candidate.route.empty()) {
    candidate.route = route_of(candidate.subject.options);
    candidate.path = candidate.subject.options.path;
  }
  if (calls_) candidate.screening_cpu_s = calls_->take_cpu_s();
  if (RefusalRisk* refusals = options_.aiming != nullptr ? options_.aiming->refusals() : nullptr)
    refusals->begin(candidate.refusal_risk = refusals->of(candidate.subject, candidate.prediction));
  shares_.begin(candidate.route);
  paths_.begin(candidate.path);
  return candidate;
}

std::optional<Candidate> Search::next_seed() {
  while (seeds_used_ < options_.seeds.size()) {
    const Case& stored = options_.seeds[seeds_used_++];
    Case subject{
        .program = stored.program, .options = stored.options, .history = stored.history, .origin = stored.origin};
    subject.options = with_codegen(overridden(subject.options, options_.path, options_.backend), target_.codegen);
    if (why_unavailable(target_, subject.options)) continue;
    if (auto prediction = predict(subject))
      return Candidate{.subject = std::move(subject), .prediction = std::move(*prediction)};
  }
  return std::nullopt;
}

void Search::choose_kernels(Case& subject) {
  CompileOptions& options = subject.options;
  if (options.path != Path::compile || !uses_inductor(options)) return;
  if (codegen_ == Codegen::triton) {
    draw_triton_settings(options, rng_);
  } else {
    options = with_codegen(options, Codegen::cpp);
  }
  // A GPU has Triton kernels unasked.
  if (!target_.interprets_triton()) options.settings.erase(std::string(kTritonSetting));
}

Path Search::next_path() const {
  if (is_focused() && !options_.path && !options_.aiming->focus()->suits_paths()) return Path::compile;
  // The paths make up afterwards for what they have left to the sweep.
  const Path usual = is_sweeping() ? Path::compile : paths_.next();
  return options_.guided ? paths_.untried().value_or(usual) : usual;
}

// A parent moves to the backend whose turn it is, unless it is general Python, which would be wasted on a costly one.
std::optional<Case> Search::next_parent(Path path, const std::string& backend) {
  if (path != Path::compile || !options_.guided) return std::nullopt;
  if (is_focused()) return options_.aiming->focus()->parent(backend, rng_);
  if (!rng_.chance(kMostMutants * stall_rate_)) return std::nullopt;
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

// An aim may leave nothing that suits some path or backend.
Candidate Search::draw_anywhere(const CallBacklog& backlog) {
  for (const Backend& backend : stock_backends()) {
    shares_.set_sweeping(std::string(backend.name), is_sweeping(backend.name));
    if (const auto share = options_.aiming != nullptr ? options_.aiming->share_of(backend) : std::nullopt)
      shares_.set_share(std::string(backend.name), *share);
  }
  while (true) {
    const Path path = next_path();
    const std::string backend = path == Path::compile ? shares_.next() : options_.backend.value_or(backend_like(path));
    if (std::optional<Candidate> candidate = draw(path, backend, backlog)) return std::move(*candidate);
    if (!(path == Path::compile ? shares_.close(backend) : paths_.close(path))) {
      throw InputError(fmt::format("cannot generate a case for {}{}", route_of({.path = path, .backend = backend}),
                                   options_.aiming != nullptr ? " from these operators and dtypes" : ""));
    }
  }
}

std::optional<Candidate> Search::draw(Path path, const std::string& backend, const CallBacklog& backlog) {
  turned_down_ = 0;
  if (options_.aiming != nullptr) steering_ = options_.aiming->steer(backend, rng_);
  if (calls_ && path == Path::compile) {
    if (std::optional<Candidate> retry = admitted(calls_->next_retry(backend, rng_), backend)) return retry;
  }
  if (std::optional<Candidate> swept = path == Path::compile ? draw_swept(backend) : std::nullopt) return swept;
  std::optional<Case> parent = next_parent(path, backend);
  Usage& used = usage_[route_of({.path = path, .backend = backend})];
  for (int plans = 0; plans < kMostPlans; ++plans) {
    const GeneratorOptions plan = draw_plan(rng_, {.backend = backend,
                                                   .usage = options_.guided ? &used : nullptr,
                                                   .has_catalogue = calls_ && !parent && path == Path::compile,
                                                   .aim = options_.aiming != nullptr ? &steering_.aim : nullptr});
    // A theme that has nothing to offer has had its turn all the same.
    if (!parent) used.add_turn(plan.theme, plan.knob);
    if (needs_catalogue(plan.theme)) {
      if (std::optional<Candidate> candidate = draw_calls(plan, backlog)) return candidate;
      continue;
    }
    const Theme theme = parent ? Theme::none : plan.theme;
    std::optional<Candidate> best = most_novel(path, plan, std::exchange(parent, std::nullopt));
    if (!best) continue;
    used.add_operators(theme, best->prediction);
    used.add_forms(best->subject, steering_.aim.chosen);
    if (calls_ && !has_python(best->subject)) calls_->add_setting(best->subject.options, rng_);
    return best;
  }
  return std::nullopt;
}

std::optional<Candidate> Search::draw_swept(const std::string& backend) {
  const auto found = sweeps_.find({backend, backend_of(backend).has_kernels ? codegen_ : Codegen::cpp});
  if (found == sweeps_.end() || !rng_.chance(kSweptShare)) return std::nullopt;
  for (Sweep& sweep = found->second; !sweep.empty();) {
    const SweepGroup group = sweep.take();
    std::optional<Case> subject =
        calls_ && !group.functions.empty()
            ? calls_->draw_cells(group.functions, group.theme == Theme::gradients, backend, rng_)
            : case_of_group(group, backend, usage_[backend], rng_);
    if (subject) subject->options.settings.insert_range(group.settings);
    if (std::optional<Candidate> candidate = admitted(std::move(subject), backend)) {
      usage_[backend].add_operators(Theme::none, candidate->prediction);
      candidate->swept = group;
      return candidate;
    }
    sweep.reopen(group);
  }
  return std::nullopt;
}

double Search::fitness(const Case& subject, const Prediction& prediction) {
  if (options_.aiming == nullptr) return 1;
  const double factor = options_.aiming->fitness(subject, prediction, steering_, turned_down_);
  turned_down_ += static_cast<int>(factor == 0);
  return factor;
}

std::optional<Candidate> Search::admitted(std::optional<Case> subject, const std::string& backend) {
  if (!subject || !is_valid(*subject)) return std::nullopt;
  Prediction prediction = predict(*subject).value();
  if (fitness(*subject, prediction) == 0) return std::nullopt;
  return Candidate{.subject = std::move(*subject), .prediction = std::move(prediction), .route = backend};
}

std::optional<Candidate> Search::draw_calls(GeneratorOptions plan, const CallBacklog& backlog) {
  if (!calls_) return std::nullopt;
  if (options_.aiming != nullptr && options_.aiming->refusals() != nullptr)
    plan.operators = std::min(plan.operators, kCallsAtRisk);
  calls_->favour(steering_.functions);
  std::optional<Candidate> candidate = admitted(calls_->draw(plan, backlog, rng_), plan.backend);
  if (!candidate) return std::nullopt;
  candidate->theme = plan.theme;
  if (candidate->subject.options.path == Path::compile)
    candidate->subject.options.settings.insert_range(steering_.settings);
  if (plan.theme != Theme::suspects) calls_->add_setting(candidate->subject.options, rng_);
  return candidate;
}

std::optional<Candidate> Search::most_novel(Path path, GeneratorOptions plan, std::optional<Case> parent) {
  const GeneratorOptions first = plan;
  const bool is_steered = !rng_.chance(kUnsteeredShare);
  std::optional<Candidate> best;
  std::vector<Trait> best_traits;
  double best_score = -1;
  for (int left = options_.guided ? kCandidates : 1; left > 0 || (!best && left > -kMostDraws); --left) {
    // Some themes suit no case of some paths.
    if (left <= 0) {
      plan = draw_plan(rng_, {.backend = first.backend, .aim = first.aim});
      parent.reset();
    }
    const auto seed = static_cast<std::uint64_t>(rng_.between(0, std::numeric_limits<std::int64_t>::max() - 1));
    Case subject = parent ? mutate_case(*parent, seed, first.usage, first.aim) : generate_case(seed, plan);
    subject.options.settings.insert_range(steering_.settings);
    if (!fit_to_path(subject, path, rng_)) continue;
    auto prediction = predict(subject);
    const double fit = prediction ? fitness(subject, *prediction) : 0;
    if (fit == 0) continue;
    std::vector<Trait> traits = traits_of(subject, *prediction);
    const double score =
        fit * (is_steered ? repeat_penalty(subject) : 1) * novelty_.of(traits) / expected_cost(subject, *prediction);
    if (score > best_score) {
      best_score = score;
      best_traits = std::move(traits);
      best = {.subject = std::move(subject), .prediction = std::move(*prediction)};
    }
  }
  if (!best) return std::nullopt;
  novelty_.add(best_traits);
  if (!parent) best->theme = plan.theme;
  best->is_mutant = parent && !is_focused();
  if (best->is_mutant) rounds_.begin_mutant();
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
  if (calls_) calls_->learn(candidate.subject, case_result.judgement, case_result.cpu_s, is_sweeping());
  if (RefusalRisk* refusals = options_.aiming != nullptr ? options_.aiming->refusals() : nullptr)
    refusals->finish(candidate.subject, candidate.prediction, candidate.refusal_risk, case_result.judgement);
  if (candidate.swept && !shows_its_operators(case_result.judgement)) {
    const bool is_triton = backend_of(backend).has_kernels &&
                           (asks_for_triton(candidate.subject.options) || share_of(Codegen::cpp, target_) == 0);
    const auto sweep = sweeps_.find({backend, is_triton ? Codegen::triton : Codegen::cpp});
    if (sweep != sweeps_.end()) sweep->second.reopen(*candidate.swept);
  }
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
