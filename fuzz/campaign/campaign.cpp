#include "fuzz/campaign/campaign.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/calls/catalogue_cache.hpp"
#include "fuzz/campaign/campaign_state.hpp"
#include "fuzz/campaign/campaign_targets.hpp"
#include "fuzz/campaign/focus_coverage.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/peers.hpp"
#include "fuzz/campaign/queue_folder.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/run/runs_in_flight.hpp"
#include "fuzz/search/search.hpp"
#include "fuzz/search/statistics.hpp"
#include "fuzz/triage/triage_queue.hpp"
#include "harness/os/folders.hpp"
#include "harness/os/process.hpp"
#include "harness/pool/availability.hpp"
#include "harness/pool/housekeeping.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kReviewEveryS = 0.2;
constexpr double kCountEveryS = 2;  // What a kill can lose of the counts.
constexpr double kSaveEveryS = 15;
constexpr double kPruneEveryS = 60;
// With more peers than this a shard takes a second for each, so that the load on the shared disk grows only linearly.
constexpr double kLookEveryS = 5;

// The most of the CPU that triage may use while the search goes on. A divergence that waits is worth more than the
// search for another, so this only keeps a target that is wrong nearly everywhere from stopping the search.
constexpr double kTriageShare = 0.65;

// While a sweep lasts, what it has not found itself gets no more than this.
constexpr double kShareBesideSweep = 0.25;
// In a campaign that is about something, what PyTorch gets wrong elsewhere is begun only while triage, with the CPU
// seconds that one reduction may take, stays within this share.
constexpr double kAsideShare = 0.25;
constexpr double kOneReductionS = 20;
// An aimed search learns from each case, so few are under way at once, although their kernels then share fewer builds.
constexpr int kAimedCasesForJob = 2;
constexpr int kCoresForReduction = 2;
// A reduction that began later than this before the end would be cut short. A short campaign settles for that.
constexpr double kLeastSecondsToReduce = 25;

// A scheduler signals the processes of a job one by one, so the worker may die just before the campaign is told to
// stop.
constexpr std::chrono::milliseconds kSignalLag{500};

// Whether the time has come, and if so sets the next.
bool is_due(double& due_s, double now_s, double period_s) {
  if (now_s < due_s) return false;
  due_s = now_s + period_s;
  return true;
}

class Campaign {
 public:
  Campaign(const CampaignOptions& options, CampaignTargets& targets, CatalogueLoader& loader, Aiming* aiming,
           CampaignState& campaign_state, Status& status, std::optional<Peers> peers)
      : options_(&options),
        targets_(targets),
        pool_(targets.pool()),
        loader_(loader),
        aiming_(aiming),
        campaign_state_(campaign_state),
        status_(status),
        summary_(campaign_state.summary()),
        earlier_(campaign_state.earlier()),
        peers_(std::move(peers)),
        waiting_(options.folder, pool_.info().torch_version),
        runs_(pool_),
        search_({options.folder, options.seed, options.backend, options.path, options.executor, options.guided,
                 options.seeds, aiming, needs_sweep()},
                targets.searched(), earlier_.cases),
        triage_(pool_, {.target = options.target,
                        .campaign = options.folder,
                        .known_issues = targets.known_issues(options.known_issues),
                        .earlier = campaign_state.live_findings(),
                        .executor = options.executor,
                        .jobs = options.jobs,
                        .least_seconds = std::min(kLeastSecondsToReduce, campaign_state.seconds().value_or(0) / 3),
                        .base = targets.base(),
                        .plain = targets.plain()}),
        started_(Clock::now()),
        set_up_cpu_s_(targets.cpu_s() + children_cpu_s() - loader.cpu_s()) {
    summary_.base = targets.base() ? targets.base()->pool().info().torch_version : "";
    if (aiming != nullptr && aiming->focus() != nullptr)
      focus_.emplace(pool_.focus(), *aiming->focus(), targets.plain_with_focus(), summary_);
    for (const FindingReport& report : campaign_state.live_findings()) search_.learn(report);
  }
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;
  ~Campaign() { targets_.cancel(); }

  void run(const std::atomic<bool>& stop) {
    stop_ = &stop;
    introduce_target();
    try {
      take_up_catalogue();
      look_at_peers();
      resume_waiting();
      review();
      search_until(stop);
    } catch (const std::exception&) {
      halt();
      std::this_thread::sleep_for(kSignalLag);
      if (!stop) {
        salvage();
        throw;
      }
    }
    halt();
    try {
      take_stock();
    } catch (const TargetError&) {
      // Triage met the worker's death, and has now handed that over.
      if (!stop) throw;
      take_stock();
    }
    save();
  }

 private:
  // The search has its whole time limit from then on, however long it has gone without the catalogue.
  void take_up_catalogue() {
    if (limit_began_s_ || !loader_.is_ready()) return;
    const Catalogue& catalogue = loader_.wait();
    search_.use_catalogue(pool_, catalogue, [this] { return must_end(); });
    for (const std::string& pattern : catalogue.patterns) summary_.patterns_fired.try_emplace(pattern);
    limit_began_s_ = elapsed_s();
    if (const auto seconds = campaign_state_.seconds()) triage_.finish_within(*seconds);
  }

  // A folder gets one sweep for each build. An aimed campaign has its own operators to go through.
  [[nodiscard]] bool needs_sweep() const {
    return options_->guided && aiming_ == nullptr && options_->path.value_or(Path::compile) == Path::compile &&
           earlier_.swept != sweep_name();
  }

  // A sweep of one backend or one code generator does not stand for the others.
  [[nodiscard]] std::string sweep_name() const {
    const TargetInfo target = targets_.searched();
    return fmt::format("{} {} {}", target.build, options_->backend.value_or("all"),
                       target.codegen ? magic_enum::enum_name(*target.codegen) : "any");
  }

  [[nodiscard]] bool must_end() const { return *stop_ || seconds_left().value_or(1) <= 0; }

  void search_until(const std::atomic<bool>& stop) {
    while (!must_end() && !(search_is_over() && triage_.counts().idle)) {
      submit_cases();
      for (const auto& [candidate, case_result] : runs_.collect()) {
        if (!stop) enter(candidate, case_result);
      }
      if (elapsed_s() >= review_due_s_) review();
    }
  }

  void halt() {
    targets_.cancel();
    triage_.stop();
  }

  // Saves what can be saved after a failure. No waiting divergence is removed, since a full disk may be why it did
  // not show again.
  void salvage() {
    try {
      take_stock();
      campaign_state_.save();
    } catch (const std::exception& error) {
      status_.say(fmt::format("The summary is not up to date: {}", error.what()));
    }
  }

  // A run that counts its cases waits for triage to finish, which with all that was left before could take hours.
  void resume_waiting() {
    std::vector<FailingCase> resumed = waiting_.resume([this](const FailingCase& failing) {
      const CompileOptions& compiled = failing.subject.options;
      return (options_->drain || !options_->cases) && compiled.path == options_->path.value_or(compiled.path) &&
             compiled.backend == options_->backend.value_or(compiled.backend) &&
             !why_unavailable(pool_.info(), compiled);
    });
    if (resumed.empty()) return;
    status_.say(fmt::format("Taking up {} for triage", counted(std::ssize(resumed), "earlier divergence")));
    campaign_state_.reopen_waiting(std::ssize(resumed));
    for (FailingCase& failing : resumed) triage_.offer(std::move(failing));
  }

  void look_at_peers() {
    if (!peers_ || elapsed_s() < look_due_s_) return;
    const Peers::News news = peers_->look(summary_);
    for (const std::filesystem::path& campaign : news.campaigns) summary_.adopted_cases += search_.follow(campaign);
    for (const FindingReport& report : news.findings) {
      triage_.learn(report);
      search_.learn(report);
      ++summary_.adopted_findings;
    }
    look_due_s_ = elapsed_s() + std::max(kLookEveryS, static_cast<double>(news.campaigns.size()));
  }

  void introduce_target() {
    const TargetInfo& target = pool_.info();
    const std::string vector_code = target.vector_isa.empty() ? "scalar" : target.vector_isa;
    status_.say(fmt::format("Fuzzing PyTorch {} ({} code) on {} {}, seed {}{}", target.torch_version,
                            target.codegen == Codegen::triton ? "Triton" : vector_code, options_->jobs,
                            options_->jobs == 1 ? "core" : "cores", options_->seed,
                            earlier_.cases > 0 ? fmt::format(", resuming after {} cases", earlier_.cases) : ""));
    if (!target.no_coverage.empty())
      status_.say(fmt::format("No line coverage, so only features guide the search: {}", target.no_coverage));
    if (!target.no_fast_executor.empty() && options_->executor == Executor::fast) {
      status_.say(fmt::format("Using the stock executor, which is slower: {}", target.no_fast_executor));
    }
  }

  [[nodiscard]] double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  [[nodiscard]] std::optional<double> seconds_left() const {
    const double used_s = limit_began_s_ ? elapsed_s() - *limit_began_s_ : 0;
    return campaign_state_.seconds().transform([&](double seconds) { return seconds - used_s; });
  }
  [[nodiscard]] bool all_submitted() const {
    return options_->drain || (campaign_state_.cases() && submitted_ >= *campaign_state_.cases());
  }
  [[nodiscard]] bool search_is_over() const { return all_submitted() && runs_.in_flight() == 0; }

  // Cases still in flight when time runs out are CPU thrown away.
  [[nodiscard]] bool has_time_for_more() const {
    const double backlog_s = runs_.in_flight() * case_cpu_s_ / options_->jobs;
    return runs_.in_flight() < options_->jobs ||
           backlog_s < seconds_left().value_or(std::numeric_limits<double>::infinity());
  }

  // Whoever aims a campaign waits for its first finding, and further cases would mostly show the same bug.
  [[nodiscard]] bool awaits_first_finding() const { return aiming_ != nullptr && !has_own_finding_; }

  [[nodiscard]] bool has_room() const {
    if (aiming_ == nullptr) return runs_.has_room();
    const bool yields = awaits_first_finding() && triage_.counts().active_on_subject > 0;
    return runs_.in_flight() < (yields ? options_->jobs - kCoresForReduction : kAimedCasesForJob * options_->jobs);
  }

  void submit_cases() {
    for (; has_room() && !all_submitted() && has_time_for_more(); ++submitted_) {
      Candidate candidate = search_.next(triage_.counts().calls_waiting);
      Case subject = candidate.subject;
      const RunOptions run_options{.executor = candidate.executor, .coverage = true};
      runs_.submit(std::move(subject), run_options, std::move(candidate));
    }
  }

  void enter(const Candidate& candidate, const CaseResult& case_result) {
    const bool valid = enter_case(summary_, candidate.subject, candidate.prediction, case_result);
    campaign_state_.note(case_result);
    search_.learn(candidate, case_result);
    if (focus_) focus_->enter(candidate, case_result);
    case_cpu_s_ += (case_result.cpu_s - case_cpu_s_) / pool_.capacity();
    std::optional<FailingCase> failing = failing_case(candidate.subject, case_result.judgement);
    if (!failing) return;
    // Eager refused what the model took for a valid program. That is the model's fault, and no fair test of the
    // compiler.
    if (!valid && failing->divergence.kind == Kind::missed_error) {
      ++summary_.abstentions["invalid_case"];
      return;
    }
    ++summary_.divergences;
    failing->seen_s = earlier_.elapsed_s + elapsed_s();
    // Where eager itself surprised the model, an earlier case may have left its process amiss, so the divergence counts
    // only if it shows again.
    if (valid) failing->seen_on = pool_.info().build;
    waiting_.add(*failing);
    const bool aimed_at = aiming_ == nullptr || aiming_->is_aimed_at(slices_of(*failing).front());
    const Precedence unless_aside = candidate.swept ? Precedence::first : Precedence::usual;
    triage_.offer(std::move(*failing), aimed_at ? unless_aside : Precedence::aside);
  }

  void review() {
    const double now_s = elapsed_s();
    review_due_s_ = now_s + kReviewEveryS;
    take_up_catalogue();
    const bool found = take_stock();
    require_room();
    look_at_peers();
    if (is_due(save_due_s_, now_s, kSaveEveryS) || found) save();
    if (is_due(count_due_s_, now_s, kCountEveryS)) save_summary(options_->folder, summary_);
    if (is_due(prune_due_s_, now_s, kPruneEveryS)) prune_cache();
  }

  // Brings the figures up to date, and gives triage its share. Returns whether there is a new finding.
  bool take_stock() {
    const std::vector<FindingReport> found = triage_.take_new();
    for (const FindingReport& report : found) {
      search_.learn(report);
      campaign_state_.enter(report);
      has_own_finding_ = has_own_finding_ || !is_set_apart(report, summary_);
    }
    for (const std::string& error : triage_.take_errors())
      status_.say(fmt::format("Gave up on a divergence, for a bug in Stalemate: {}", error));

    const TriageCounts counts = triage_.counts();
    // The pools account for their own processes. Our other children are reproducers, and whatever set-up ran before.
    const double cpu_s = targets_.cpu_s() - set_up_cpu_s_ + own_cpu_s() + children_cpu_s() - loader_.cpu_s();
    allow_triage(cpu_s);
    if (focus_) focus_->take_stock();
    summary_.on_base = earlier_.on_base + counts.on_base;
    summary_.base_bugs = triage_.base_bugs();
    for (const auto& [bug, cases] : earlier_.base_bugs) summary_.base_bugs[bug] += cases;
    summary_.repeats = earlier_.repeats + counts.repeats;
    summary_.unconfirmed = earlier_.unconfirmed + counts.unconfirmed;
    summary_.untriaged = earlier_.untriaged + counts.untriaged;
    summary_.lines_covered = search_.corpus().lines();
    if (limit_began_s_ && needs_sweep() && !search_.is_sweeping()) summary_.swept = sweep_name();
    summary_.corpus = search_.corpus().size();
    summary_.elapsed_s = earlier_.elapsed_s + elapsed_s();
    summary_.cpu_s = earlier_.cpu_s + cpu_s;
    summary_.triage_cpu_s = earlier_.triage_cpu_s + counts.cpu_s;
    summary_.own_cpu_s = earlier_.own_cpu_s + own_cpu_s();
    status_.update(summary_, seconds_left());
    return !found.empty();
  }

  void allow_triage(double cpu_s) {
    triage_.limit_active(awaits_first_finding() ? std::max(1, options_->jobs / kCoresForReduction) : options_->jobs);
    if (search_is_over()) return triage_.allow(std::numeric_limits<double>::infinity());
    const bool has_subject = aiming_ != nullptr || !options_->target.imports.empty() ||
                             (options_->backend && backend_of(*options_->backend).name.empty());
    const double usual_s = (search_.is_sweeping() ? kShareBesideSweep : kTriageShare) * cpu_s;
    triage_.allow({kTriageShare * cpu_s, usual_s, has_subject ? (kAsideShare * cpu_s) - kOneReductionS : usual_s});
  }

  void save() {
    waiting_.keep_only(triage_.unsettled());
    summary_.waiting = waiting_.size();
    campaign_state_.save();
  }

  const CampaignOptions* options_;
  CampaignTargets& targets_;
  Pool& pool_;
  CatalogueLoader& loader_;
  Aiming* aiming_;
  CampaignState& campaign_state_;
  Status& status_;
  Summary& summary_;
  const Summary& earlier_;
  std::optional<Peers> peers_;
  QueueFolder waiting_;
  RunsInFlight<Candidate> runs_;
  Search search_;
  TriageQueue triage_;
  std::optional<FocusCoverage> focus_;
  Clock::time_point started_;
  double set_up_cpu_s_;
  std::optional<double> limit_began_s_;  // When the search got the catalogue.
  double review_due_s_ = 0;
  double count_due_s_ = kCountEveryS;
  double save_due_s_ = 0;
  const std::atomic<bool>* stop_ = nullptr;
  double look_due_s_ = 0;
  double prune_due_s_ = kPruneEveryS;  // The pool has done it as it started.
  double case_cpu_s_ = 0;              // A running mean.
  std::int64_t submitted_ = 0;
  bool has_own_finding_ = false;
};

CampaignResult run_in_folder(const CampaignOptions& options, std::optional<Peers> peers,
                             const WatchForStop& watch_for_stop) {
  const FileLock lock = claim_folder(options.folder);
  require_room();
  const std::filesystem::path parents = options.folder / ".parents";
  start_parent_picker(options.seed, parents);
  Status status;
  CampaignState campaign_state(options, status);
  if (options.shard) set_pending(options.folder, true);
  status.say("Starting PyTorch, which takes up to a minute the first time");
  CampaignTargets targets(options);
  Pool& pool = targets.pool();
  require_path(pool.info(), options.path.value_or(Path::compile));
  const bool draws_calls = !options.drain && options.path.value_or(Path::compile) == Path::compile;
  const auto say = [&](const std::string& line) { status.say(line); };
  CatalogueLoader loader = draws_calls ? CatalogueLoader(options.target.python, pool.info(), say) : CatalogueLoader();
  // The reading takes one core. A count of cases or an aim would be spent on a search that lacks most operators.
  if (options.jobs == 1 || options.cases || !options.aim.empty()) loader.wait();
  const auto aiming = options.drain || options.aim.empty()
                          ? nullptr
                          : std::make_unique<Aiming>(options.aim, loader.wait(), pool.focus());
  const std::atomic<bool>& stop = watch_for_stop();
  campaign_state.open(pool, stop);
  save_summary(options.folder, campaign_state.summary());
  set_pending(options.folder, false);
  Campaign(options, targets, loader, aiming.get(), campaign_state, status, std::move(peers)).run(stop);
  discard(parents);
  return campaign_state.result();
}

}  // namespace

CampaignResult run_campaign(const CampaignOptions& options, const WatchForStop& watch_for_stop) {
  if (!options.shard) return run_in_folder(options, std::nullopt, watch_for_stop);
  // An odd multiple, so that no two shards of a campaign share a seed, nor do those of campaigns with nearby seeds.
  constexpr std::uint64_t kSeedStride = 0x9e3779b97f4a7c15;
  CampaignOptions own = options;
  own.folder = shard_folder(options.folder, *options.shard);
  own.seed += kSeedStride * static_cast<std::uint64_t>(*options.shard);
  return run_in_folder(own, Peers(options.folder, own.folder), watch_for_stop);
}

}  // namespace stalemate
