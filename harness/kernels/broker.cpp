#include "harness/kernels/broker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/storage/files.hpp"
#include "harness/kernels/kernel_batch.hpp"

namespace stalemate {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

// About what one core takes to fill a batch. It bounds the wait where few jobs use Inductor, or share a command line.
constexpr auto kLongestWait = 10s;
// Long enough for a round of triage's experiments to reach their kernels together.
constexpr auto kLongestUrgentWait = 1500ms;
// How long a core stays idle in the hope that a running child joins the batch: about one graph's compilation.
constexpr auto kLongestIdleWait = 300ms;
// Many times what a full batch takes on a busy machine. After it, the batch is split like any other that fails.
constexpr auto kBuildLimit = 180s;
// Some minutes' worth, which covers the reduction of a finding, in some tens of megabytes.
constexpr std::size_t kLibrariesKept = 256;

}  // namespace

std::shared_ptr<Broker::Entry> Broker::entry_for(protocol::Kernel kernel) {
  const std::size_t command = commands_.try_emplace(kernel.command, commands_.size()).first->second;
  auto& entry = entries_[fmt::format("{}\n{}\n{}", command, fmt::join(kernel.argtypes, ","), kernel.source)];
  if (!entry) entry = std::make_shared<Entry>(Entry{.kernel = std::move(kernel), .command = command});
  return entry;
}

void Broker::request(ProcessId child, std::vector<protocol::Kernel> kernels, bool urgent) {
  Waiter waiter{.since = Clock::now(), .urgent = urgent};
  for (protocol::Kernel& kernel : kernels) waiter.entries.push_back(entry_for(std::move(kernel)));
  waiters_[child] = std::move(waiter);
}

std::map<std::size_t, Broker::Group> Broker::queued_groups() const {
  std::map<std::size_t, Group> groups;
  const Clock::time_point now = Clock::now();
  for (const auto& [child, waiter] : waiters_) {
    const Group* counted = nullptr;
    for (const auto& entry : waiter.entries) {
      if (entry->stage != Stage::queued) continue;
      Group& group = groups[entry->command];
      if (!std::ranges::contains(group.entries, entry)) group.entries.push_back(entry);
      if (std::exchange(counted, &group) != &group) ++group.waiters;
      const Clock::duration wait = now - waiter.since;
      group.longest_wait = std::max(group.longest_wait, wait);
      if (waiter.urgent) group.longest_urgent_wait = std::max(group.longest_urgent_wait.value_or(wait), wait);
    }
  }
  return groups;
}

bool Broker::is_due(const Group& group, const Outlook& outlook) const {
  if (group.waiters >= full_batch_ || group.longest_wait >= kLongestWait) return true;
  // An ordinary job that took the core would keep an urgent one waiting for seconds.
  if (group.longest_urgent_wait && (!outlook.urgent_ready || *group.longest_urgent_wait >= kLongestUrgentWait)) {
    return true;
  }
  return !outlook.work_ready && (!outlook.work_running || group.longest_wait >= kLongestIdleWait);
}

bool Broker::start_build(const Outlook& outlook) {
  if (!retries_.empty()) {
    launch(std::move(retries_.front()));
    retries_.pop_front();
    return true;
  }
  const auto priority = [](const Group& group) {
    return std::tuple(group.longest_urgent_wait.has_value(), group.longest_wait >= kLongestWait, group.waiters);
  };
  std::optional<Group> chosen;
  for (auto& [command, group] : queued_groups()) {
    if (is_due(group, outlook) && (!chosen || priority(group) > priority(*chosen))) chosen = std::move(group);
  }
  if (!chosen) return false;
  launch(std::move(chosen->entries));
  return true;
}

void Broker::launch(Batch entries) {
  std::vector<const protocol::Kernel*> kernels;
  for (const auto& entry : entries) {
    entry->stage = Stage::building;
    kernels.push_back(&entry->kernel);
  }
  const fs::path stem = server_.folder() / fmt::format("batch-{}", ++totals_.batches);
  Build build{.entries = std::move(entries),
              .source = stem.string() + ".cpp",
              .library = stem.string() + ".so",
              .deadline = Clock::now() + kBuildLimit};
  write_file(build.source, batch_source(kernels));
  const ProcessId id = server_.spawn(batch_command(*kernels.front(), build.source, build.library));
  builds_.emplace(id, std::move(build));
}

void Broker::finish_build(const ForkServer::Exit& exit) {
  auto node = builds_.extract(exit.id);
  if (node.empty()) return;
  Build& build = node.mapped();
  totals_.cpu_s += exit.cpu_s;
  std::error_code ignored;
  fs::remove(build.source, ignored);
  for (const auto& entry : build.entries)
    entry->unbilled_cpu_s += exit.cpu_s / static_cast<double>(build.entries.size());
  if (exit.status != 0) {
    fs::remove(build.library, ignored);
    retry(std::move(build.entries), exit.output);
    return;
  }
  for (std::size_t index = 0; index < build.entries.size(); ++index) {
    Entry& entry = *build.entries[index];
    entry.stage = Stage::built;
    entry.place = {.library = build.library, .symbol = entry_symbol(index)};
    entry.kernel = {};
  }
  totals_.kernels += std::ssize(build.entries);
  libraries_.push_back(build.library);
  forget_old_libraries();
}

// The kernels that the compiler names have failed, and the rest are built again. If it names none, the batch is halved
// until the guilty one stands alone.
void Broker::retry(Batch entries, std::string_view compiler_output) {
  const std::set<std::size_t> blamed = blamed_kernels(compiler_output);
  Batch rest;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries.size() == 1 || blamed.contains(index)) {
      entries[index]->stage = Stage::failed;
      ++totals_.failed_kernels;
    } else {
      rest.push_back(entries[index]);
    }
  }
  if (rest.size() == entries.size()) {
    const auto middle = rest.begin() + (std::ssize(rest) / 2);
    retries_.emplace_back(rest.begin(), middle);
    retries_.emplace_back(middle, rest.end());
  } else {
    for (const auto& entry : rest) entry->stage = Stage::queued;
  }
}

void Broker::forget_old_libraries() {
  if (libraries_.size() <= kLibrariesKept) return;
  const fs::path oldest = std::move(libraries_.front());
  libraries_.pop_front();
  std::error_code ignored;
  fs::remove(oldest, ignored);
  std::erase_if(entries_, [&](const auto& item) {
    const auto& entry = item.second;
    return entry->stage == Stage::built ? entry->place.library == oldest.native() : entry.use_count() == 1;
  });
}

void Broker::kill_overdue_builds() {
  for (auto& [id, build] : builds_) {
    if (Clock::now() < build.deadline) continue;
    server_.kill(id);
    build.deadline = Clock::time_point::max();
  }
}

void Broker::kill_builds() {
  for (const auto& [id, build] : builds_) server_.kill(id);
  builds_.clear();
  retries_.clear();
}

std::vector<Broker::Answer> Broker::take_answers() {
  std::vector<Answer> answers;
  for (const auto& [child, waiter] : waiters_) {
    const auto stage = [](const auto& entry) { return entry->stage; };
    const bool failed = std::ranges::contains(waiter.entries, Stage::failed, stage);
    if (!failed && std::ranges::count(waiter.entries, Stage::built, stage) < std::ssize(waiter.entries)) continue;
    Answer answer{.child = child};
    protocol::KernelsBuilt built;
    for (const auto& entry : waiter.entries) {
      answer.cpu_s += std::exchange(entry->unbilled_cpu_s, 0);
      built.places.push_back(entry->place);
    }
    if (!failed) answer.built = std::move(built);
    answers.push_back(std::move(answer));
  }
  for (const Answer& answer : answers) waiters_.erase(answer.child);
  return answers;
}

}  // namespace stalemate
