#include "fuzz/triage/triage_queue.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "corpus/calls/direct_call.hpp"
#include "corpus/errors.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/changes.hpp"
#include "fuzz/reduce/slice.hpp"

namespace stalemate {
namespace {

// More cases at once than this would mostly be the same bugs, found before either could tell the other.
constexpr int kMostThreads = 8;

// More than a campaign ever gets through, and few enough to rank them all at each offer.
constexpr std::size_t kCapacity = 256;

// The weights of priority. One unit is about what a dozen more statements cost to reduce.
constexpr double kPerStatement = 1.0 / 12;
constexpr double kPerSeverity = 3;
constexpr double kStaleBonus = 6;  // Stale bugs of tensor programs are rare, and no other fuzzer finds them.
constexpr double kPerRepeat = 1;
constexpr double kPerPrecedence = 1000;
constexpr double kShownOwn = 100;  // Over a case that has yet to be compared.
constexpr double kUnderWay = 4;    // Two threads would probably reduce the same bug.

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// What the repeats of a bug mostly share: its error, or else the last row of general Python or direct call that leads
// to it.
std::string mark_of(const Case& slice, const Divergence& divergence) {
  const std::vector<const Statement*> python = python_statements(slice);
  if (divergence.symptom.empty() && has_direct_calls(slice.program)) return statements_of(slice.program).back()->op;
  return divergence.symptom.empty() && !python.empty() ? python.back()->op : divergence.symptom;
}

TriageOptions for_campaign(TriageOptions options) {
  options.own_cases = true;
  return options;
}

}  // namespace

template <class Change>
void TriageQueue::update(const Change& change) {
  const std::scoped_lock lock(mutex_);
  change();
  changed_.notify_all();
}

TriageQueue::TriageQueue(Pool& pool, const TriageOptions& options)
    : pipeline_(pool, for_campaign(options), [this] { return seconds_left(); }) {
  for (int count = std::clamp(options.jobs, 1, kMostThreads); count > 0; --count) {
    threads_.emplace_back([this] {
      while (const std::optional<Entry> entry = wait_for_case()) handle(*entry);
    });
  }
}

void TriageQueue::stop() {
  pipeline_.stop();
  update([&] { stop_ = true; });
  threads_.clear();
}

void TriageQueue::offer(FailingCase failing, Precedence precedence) {
  const Case slice = slices_of(failing).front();
  const Divergence& divergence = failing.divergence;
  Entry entry{.id = fingerprint(failing.subject),
              .profile = {divergence.kind, route_of(slice.options), mark_of(slice, divergence)},
              .priority = (changes_in(slice).empty() || has_python(slice) ? 0 : kStaleBonus) -
                          (kPerSeverity * std::to_underlying(severity_of(divergence.kind))) -
                          (kPerStatement * static_cast<double>(statements_of(slice.program).size()))};
  entry.has_calls = has_direct_calls(slice.program);
  entry.needs_comparison = pipeline_.references().can_compare(failing.subject) && divergence.kind != Kind::hang;
  entry.precedence = entry.needs_comparison ? Precedence::first : precedence;
  entry.failing = std::move(failing);
  update([&] {
    ++counts_.untriaged;
    queue_.push_back(std::move(entry));
    if (queue_.size() > kCapacity)
      queue_.erase(std::ranges::min_element(queue_, {}, [&](const Entry& each) { return priority_of(each); }));
  });
}

std::set<std::uint64_t> TriageQueue::unsettled() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::uint64_t> ids = taken_;
  for (const Entry& entry : queue_) ids.insert(entry.id);
  return ids;
}

void TriageQueue::allow(std::array<double, 3> cpu_s) {
  update([&] { allowed_cpu_s_ = cpu_s; });
}

void TriageQueue::limit_active(int cases) {
  update([&] { most_active_ = cases; });
}

void TriageQueue::finish_within(double seconds) { deadline_s_ = now_s() + seconds; }

std::vector<std::string> TriageQueue::take_errors() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(errors_, {});
}

std::vector<FindingReport> TriageQueue::take_new() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  std::vector<FindingReport> reports = pipeline_.reports(reports_taken_);
  reports_taken_ += reports.size();
  return reports;
}

TriageCounts TriageQueue::counts() const {
  const std::scoped_lock lock(mutex_);
  TriageCounts counts = counts_;
  counts.idle = counts.active == 0 && queue_.empty();
  for (const Entry& entry : queue_)
    counts.calls_waiting.at(std::to_underlying(severity_of(entry.failing.divergence.kind))) +=
        static_cast<int>(entry.has_calls);
  counts.cpu_s = pipeline_.cpu_s();
  return counts;
}

double TriageQueue::seconds_left() const { return stop_ ? 0 : deadline_s_ - now_s(); }

double TriageQueue::priority_of(const Entry& entry) const {
  const auto penalty = retry_penalty_.find(entry.profile);
  return entry.priority - (kPerPrecedence * std::to_underlying(entry.precedence)) -
         (penalty == retry_penalty_.end() ? 0 : penalty->second);
}

bool TriageQueue::may_begin(const Entry& entry) const {
  return counts_.active_on_subject < most_active_ &&
         pipeline_.cpu_s() < allowed_cpu_s_.at(std::to_underlying(entry.precedence));
}

std::optional<TriageQueue::Entry> TriageQueue::wait_for_case() {
  std::unique_lock lock(mutex_);
  auto best = queue_.end();
  changed_.wait(lock, [&] {
    best = std::ranges::max_element(queue_, {}, [&](const Entry& each) { return priority_of(each); });
    return stop_ || (best != queue_.end() && may_begin(*best) && seconds_left() > 0);
  });
  if (stop_) return std::nullopt;
  Entry entry = std::move(*best);
  queue_.erase(best);
  taken_.insert(entry.id);
  retry_penalty_[entry.profile] += kUnderWay;
  ++counts_.active;
  counts_.active_on_subject += static_cast<int>(!entry.is_aside());
  return entry;
}

void TriageQueue::compare(Entry entry) {
  std::optional<FailingCase> own = pipeline_.own_part(entry.failing);
  entry.needs_comparison = false;
  if (!own) entry.precedence = Precedence::aside;
  const bool is_settled = !own && pipeline_.references().has_base();
  if (own) entry.priority += kShownOwn;
  // Without a base, what PyTorch gets wrong in the same case is still a finding.
  if (own && !pipeline_.references().has_base()) own->others = entry.failing.others;
  if (own) entry.failing = std::move(*own);
  update([&] {
    taken_.erase(entry.id);
    counts_.untriaged -= static_cast<int>(is_settled);
    counts_.on_base += static_cast<int>(is_settled);
    if (!is_settled) queue_.push_back(std::move(entry));
  });
}

void TriageQueue::follow_up(const Entry& entry) {
  const Pipeline::Explanation explanation = pipeline_.follow_up(entry.failing);
  update([&] {
    retry_penalty_[entry.profile] += explanation.added ? 0 : kPerRepeat;
    taken_.erase(entry.id);
    --counts_.untriaged;
    std::int64_t& fate = explanation.finding ? counts_.repeats : counts_.unconfirmed;
    if (!explanation.added) ++(explanation.is_on_base ? counts_.on_base : fate);
  });
}

// What has the needs of a finding is probably that finding again, which is not worth holding up the search for.
void TriageQueue::advance(Entry entry) {
  if (entry.precedence == Precedence::first && pipeline_.is_likely_repeat(entry.failing)) {
    entry.precedence = Precedence::usual;
    return update([&] {
      taken_.erase(entry.id);
      queue_.push_back(std::move(entry));
    });
  }
  entry.failing = pipeline_.narrowed(std::move(entry.failing));
  entry.needs_comparison ? compare(std::move(entry)) : follow_up(entry);
}

void TriageQueue::handle(const Entry& entry) {
  try {
    advance(entry);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the case stays unsettled, for the next run.
  } catch (const InputError&) {
    update([&] { failure_ = std::current_exception(); });
  } catch (const TargetError&) {
    update([&] { failure_ = std::current_exception(); });
  } catch (const std::exception& error) {
    update([&] {
      taken_.erase(entry.id);
      errors_.emplace_back(error.what());
    });
  }
  update([&] {
    retry_penalty_[entry.profile] -= kUnderWay;
    --counts_.active;
    counts_.active_on_subject -= static_cast<int>(!entry.is_aside());
  });
}

}  // namespace stalemate
