#include "fuzz/versions/other_version.hpp"

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/backends.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {

Pool& OtherVersion::pool() {
  const std::scoped_lock lock(starting_);
  if (!pool_ && !failure_) {
    try {
      pool_ = std::make_unique<Pool>(options_);
      started_ = pool_.get();
      if (cancelled_) pool_->cancel();
    } catch (const std::runtime_error&) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
  return *pool_;
}

Pool* OtherVersion::pool_if_usable() {
  try {
    return cancelled_ ? nullptr : &pool();
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

Replayed OtherVersion::run(Case subject) {
  subject.expectations.clear();
  const StoredCase stored{.file = "case", .subject = std::move(subject)};
  Replayed result{.detail = "its worker cannot start"};
  if (Pool* usable = pool_if_usable())
    replay(*usable, {&stored, 1}, {.executor = executor_}, [&](Replayed replayed) { result = std::move(replayed); });
  return result;
}

TrialOutcome OtherVersion::retry(FindingReport report, const std::atomic<bool>& stop) {
  TrialOutcome outcome = TrialOutcome::unclear;
  if (Pool* usable = pool_if_usable())
    recheck(*usable, executor_, {&report}, stop, [&](Finding&, TrialOutcome result) { outcome = result; });
  return outcome;
}

void OtherVersion::cancel() {
  cancelled_ = true;
  if (Pool* started = started_) started->cancel();
}

double OtherVersion::cpu_s() const {
  const Pool* started = started_;
  return started == nullptr ? 0 : started->cpu_s();
}

Pool& start_base(OtherVersion& base, const Target& target) {
  if (base.target().python == target.python && target.imports.empty() &&
      !backend_of(target.backend.empty() ? "inductor" : target.backend).name.empty()) {
    throw InputError(
        "--base is the PyTorch under test, so nothing could be found. Name the changed one with --python or --torch, "
        "or load the change with --import");
  }
  try {
    return base.pool();
  } catch (const TargetError& error) {
    throw TargetError(std::string("--base: ") + error.what());
  }
}

std::vector<Case> known_issues_beyond(OtherVersion& base, std::vector<Case> issues) {
  std::erase_if(issues, [&](const Case& issue) {
    const Expectation* expected = expectation_for(issue, base.pool().info().torch_version);
    return expected != nullptr && !expected->diverges.empty() && !why_unavailable(base.pool().info(), issue.options);
  });
  return issues;
}

PoolOptions without_imports(PoolOptions options, const std::filesystem::path& python) {
  options.target.imports.clear();
  options.target.unsupported.clear();
  options.target.backend.clear();
  options.control = !python.empty() && python != options.target.python;
  if (!python.empty()) options.target.python = python;
  return options;
}

}  // namespace stalemate
