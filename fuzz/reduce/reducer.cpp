#include "fuzz/reduce/reducer.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// Whether what an edit leaves unread goes with it.
enum class Sweep : std::uint8_t { no, yes };

// However short of budget, a pass gets its boldest tries. Without them a reproducer can hold pages of numbers.
constexpr int kRoundsAlwaysWorthIt = 2;

using Group = std::set<std::size_t>;  // Indices of edits.

// Finds a large selection of edits that keeps the symptom, in few tests: all at once, and then by halves.
class EditSelection {
 public:
  struct Candidate {
    Case subject;
    Group applied;
    Group skipped;  // These changed nothing or made it invalid, which may be for the company that they were in.
  };

  EditSelection(Case base, Edits edits, Sweep sweep)
      : base_(std::move(base)), spared_(unread_names(base_)), edits_(std::move(edits)), sweep_(sweep) {
    waiting_.push_back(std::views::iota(std::size_t{0}, edits_.size()) | std::ranges::to<Group>());
  }

  // Empty once every edit has been accepted or has failed on its own.
  std::vector<Candidate> next(std::size_t most) {
    std::vector<Candidate> candidates;
    for (; !waiting_.empty() && candidates.size() < most; waiting_.pop_front()) {
      Candidate candidate = build(waiting_.front());
      if (!candidate.applied.empty()) candidates.push_back(std::move(candidate));
    }
    return candidates;
  }

  void accept(const Candidate& candidate) { accepted_.insert(candidate.applied.begin(), candidate.applied.end()); }

  // It passed, but another of the same round was accepted first.
  void retry(const Candidate& candidate) { waiting_.push_front(candidate.applied); }

  void reject(const Candidate& candidate) {
    const Group& group = candidate.applied;
    if (group.size() > 1) {
      const auto middle = std::next(group.begin(), std::ssize(group) / 2);
      waiting_.emplace_back(middle, group.end());
      waiting_.emplace_back(group.begin(), middle);
    }
    if (!candidate.skipped.empty()) waiting_.push_back(candidate.skipped);
  }

 private:
  [[nodiscard]] Case finished(Case subject) const {
    if (sweep_ == Sweep::yes) sweep(subject, spared_);
    return subject;
  }

  [[nodiscard]] Candidate build(const Group& group) const {
    Candidate candidate{.subject = base_};
    Case edited = base_;
    for (std::size_t index = 0; index < edits_.size(); ++index) {
      if (!group.contains(index) && !accepted_.contains(index)) continue;
      Case attempt = edited;
      edits_[index](attempt);
      Case result = finished(attempt);
      const bool applies = fingerprint(attempt) != fingerprint(edited) &&
                           fingerprint(result) != fingerprint(candidate.subject) && is_valid(result);
      if (group.contains(index)) (applies ? candidate.applied : candidate.skipped).insert(index);
      if (!applies) continue;
      edited = std::move(attempt);
      candidate.subject = std::move(result);
    }
    return candidate;
  }

  Case base_;
  std::set<Name> spared_;
  Edits edits_;
  Sweep sweep_;
  Group accepted_;
  std::deque<Group> waiting_;
};

class Reducer {
 public:
  Reducer(FailingCase failing, const Tester& tester) : tester_(tester) { adopt(std::move(failing)); }

  // A run of Inductor costs about a second, so the order is the one that needs the fewest: bold guesses while the case
  // is large, and the passes that must try every edit alone once it is small.
  Reduction run() && {
    if (best_.subject.program.model) return reduce_history();
    guess(slices_of(best_));
    if (has_python(best_.subject)) reduce_python();
    if (has_python(best_.subject) && applies_of(best_.subject).size() <= 1) {
      polish();
      return conclude();
    }
    guess(short_histories(best_));
    select(remove_results(best_));
    select(remove_options(best_));
    select(flatten(best_));
    while (move_to_first_wrong_intermediate()) {
    }
    shrink_program();
    select(remove_steps(best_));
    simplify();
    guess(short_histories(best_));
    polish();
    while (remove_anything()) {
    }
    return conclude();
  }

 private:
  // A user's model stays as it is.
  Reduction reduce_history() {
    guess(short_histories(best_));
    select(remove_options(best_));
    for (std::uint64_t before = 0; std::exchange(before, fingerprint(best_.subject)) != fingerprint(best_.subject);) {
      select(remove_steps(best_));
      select(remove_variations(best_));
    }
    return conclude();
  }

  Reduction conclude() { return {.failing = std::move(best_), .minimal = !stopped_}; }

  void reduce_python() {
    guess(short_histories(best_));
    select(remove_python(best_));
    select(remove_options(best_));
    if (!is_loud()) guess(guarded_results_alone(best_));
    for (const Operand& literal : std::vector<Operand>{std::int64_t{2}, Word{"a"}, std::int64_t{0}, 1.5, false, true})
      select(feed_python(best_, literal));
    for (std::uint64_t before = 0; std::exchange(before, fingerprint(best_.subject)) != fingerprint(best_.subject);) {
      for (const auto pass : {remove_steps, simplify_steps, simplify_python, bypass_python, remove_python, flatten})
        select(pass(best_));
    }
    select(remove_results(best_));
    select(simplify_inputs(best_));
  }

  void shrink_program() {
    // Once the first wrong intermediate is the result, its operator alone is often enough.
    if (!is_loud()) feed();
    while (guess(earlier_results(best_))) {
    }
    feed();
    select(bypass_operators(best_));
  }

  void simplify() {
    select(simplify_steps(best_));
    select(simplify_inputs(best_));
    select(simplify_operators(best_));
    select(flatten(best_));
  }

  void polish() {
    for (const auto pass : {shrink_shapes, simplify_values, simplify_dtypes})
      select(pass(best_), Sweep::yes, Effort::full);
  }

  bool remove_anything() {
    const std::uint64_t before = fingerprint(best_.subject);
    select(remove_steps(best_), Sweep::no);
    select(remove_results(best_), Sweep::no);
    select(remove_statements(best_), Sweep::no);
    select(bypass_operators(best_));
    return fingerprint(best_.subject) != before;
  }

  void feed() {
    if (may_spend(Effort::essential)) select(feed_operators(best_, tester_.sample));
  }

  [[nodiscard]] bool is_loud() const { return severity_of(best_.divergence.kind) == Severity::loud; }

  // One run that returns every intermediate tells which is the first to go wrong.
  bool move_to_first_wrong_intermediate() {
    const std::size_t size = statements_of(best_.subject.program).size();
    const std::optional<Case> exposed = with_intermediates_returned(best_.subject);
    if (!exposed || exposed->program.main.results.size() < 2 || is_loud() || !may_spend(Effort::essential))
      return false;
    const std::optional<Divergence> divergence = tester_.test({&*exposed, 1}, best_.divergence).front();
    if (!divergence) return false;
    std::vector<Case> slices = slices_of({*exposed, *divergence});
    std::erase_if(slices, [&](const Case& slice) { return statements_of(slice.program).size() >= size; });
    return guess(std::move(slices));
  }

  // Takes the first of the alternatives that keeps the symptom.
  bool guess(std::vector<Case> alternatives) {
    std::set<std::uint64_t> seen;
    std::vector<Case> candidates;
    for (Case& alternative : alternatives) {
      // The rest are less bold than what we have.
      if (fingerprint(alternative) == fingerprint(best_.subject)) break;
      if (seen.insert(fingerprint(alternative)).second && is_valid(alternative))
        candidates.push_back(std::move(alternative));
    }
    // The boldest goes alone, since it often succeeds.
    std::span<const Case> rest = candidates;
    for (std::size_t width = 1; !rest.empty() && may_spend(Effort::essential); width = tester_.width) {
      const std::span<const Case> round = rest.first(std::min(width, rest.size()));
      const auto divergences = tester_.test(round, best_.divergence);
      for (std::size_t index = 0; index < round.size(); ++index) {
        if (const auto& divergence = divergences[index]) {
          adopt({round[index], *divergence});
          return true;
        }
      }
      rest = rest.subspan(round.size());
    }
    return false;
  }

  void select(Edits edits, Sweep sweep = Sweep::yes, Effort needed = Effort::essential) {
    EditSelection selection(best_.subject, std::move(edits), sweep);
    for (int rounds = 0; may_spend(rounds < kRoundsAlwaysWorthIt ? Effort::essential : needed); ++rounds) {
      const std::vector<EditSelection::Candidate> round = selection.next(tester_.width);
      if (round.empty()) return;
      std::vector<Case> cases;
      std::ranges::transform(round, std::back_inserter(cases), &EditSelection::Candidate::subject);
      const auto divergences = tester_.test(cases, best_.divergence);
      bool accepted = false;
      for (std::size_t index = 0; index < round.size(); ++index) {
        const auto& divergence = divergences[index];
        if (!divergence) {
          selection.reject(round[index]);
        } else if (std::exchange(accepted, true)) {
          selection.retry(round[index]);
        } else {
          selection.accept(round[index]);
          adopt({cases[index], *divergence});
        }
      }
    }
  }

  void adopt(FailingCase failing) {
    failing.subject = truncated(failing);
    best_ = std::move(failing);
  }

  bool may_spend(Effort needed) {
    if (stopped_) return false;
    const Effort effort = tester_.effort ? tester_.effort(best_) : Effort::full;
    stopped_ = effort == Effort::stop;
    return effort <= needed;
  }

  const Tester& tester_;
  FailingCase best_;
  bool stopped_ = false;
};

}  // namespace

Reduction reduce(FailingCase failing, const Tester& tester) { return Reducer(std::move(failing), tester).run(); }

}  // namespace stalemate
