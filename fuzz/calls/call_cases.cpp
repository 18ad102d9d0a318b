#include "fuzz/calls/call_cases.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/operators/typed_names.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"
#include "fuzz/calls/composition.hpp"
#include "fuzz/calls/sample_edits.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/run/case_run.hpp"

namespace stalemate {
namespace {

// A suspect is nearly sure to diverge, so more than this many would only wait.
constexpr int kMostWaiting = 3;
// The CPU that screening gets for each second of the cases. Three seconds of it give a wrong value or an error, which
// no other part of the search matches. But until every operator has had its plain call, that comes first.
constexpr double kScreeningInSweep = 0.06;
constexpr double kScreeningAfterSweep = 0.7;
// No case is submitted while a round is screened.
constexpr int kMostRoundsAtOnce = 8;
constexpr double kMostCreditS = 30;
constexpr double kWritesScreened = 0.15;
// There is no end to the suspects that are minor or out of any model's way, so they get a share of the turns.
constexpr double kRemoteShare = 0.12;
constexpr double kSeedShare = 0.5;
constexpr double kSweepShare = 0.8;
// Only export keeps a composite operator whole, and then runs its Python decomposition.
constexpr double kExportShareInSweep = 0.4;
constexpr double kExportShare = 0.1;
constexpr double kInInferenceMode = 0.15;
constexpr double kWithOwnSetting = 0.12;
constexpr std::size_t kHelpersTried = 8;
constexpr std::size_t kAimedInGraph = 8;  // An aimed campaign has few operators, and little time.
constexpr std::size_t kSweptInGraph = 30;

constexpr std::string_view kExportRoute = "export";

std::uint64_t id_of_program(const Case& subject) { return fingerprint({.program = subject.program}); }

bool is_in_table(const Callable& function) { return !operators_meant_by(operator_of_function(function.name)).empty(); }

Severity likely_severity(Forecast forecast) {
  if (forecast == Forecast::differs || forecast == Forecast::mispredicted) return Severity::silent;
  return forecast == Forecast::raises || forecast == Forecast::data_dependent ? Severity::loud : Severity::minor;
}

Case with_options(const CallSample& sample, const std::string& backend, Rng& rng) {
  Case subject = case_of_sample(sample);
  subject.options = draw_options(rng, backend, subject.program);
  if (subject.history.size() == 1 && rng.chance(kInInferenceMode))
    std::get<Call>(subject.history.front()).contexts = {{"inference_mode", "on"}};
  return subject;
}

}  // namespace

CallCases::CallCases(Pool& pool, const Catalogue& catalogue, bool is_only_backend, bool may_export, GivesUp gives_up)
    : catalogue_(&catalogue),
      supply_(pool, catalogue, std::move(gives_up)),
      is_only_backend_(is_only_backend),
      may_export_(may_export) {}

void CallCases::aim(SampleFilter filter) {
  supply_.set_filter(std::move(filter));
  is_aimed_ = true;
  may_export_ = false;
}

void CallCases::add_seed(const Case& seed) {
  const Program& program = seed.program;
  const auto is_direct = [](const Statement& each) { return form_of(each) == Form::direct; };
  const auto is_data = [](const Argument& each) {
    return std::holds_alternative<TensorSpec>(each) || std::holds_alternative<None>(each);
  };
  const std::vector<const Call*> calls = steps_of<Call>(seed);
  if (!program.main.body.empty() && program.slots.empty() && std::ranges::all_of(program.main.body, is_direct) &&
      !calls.empty() && std::ranges::all_of(calls.front()->arguments, is_data))
    supply_.add_seed({.program = canonical(seed).program, .arguments = calls.front()->arguments});
}

std::optional<Case> CallCases::draw(const GeneratorOptions& plan, const CallBacklog& backlog, Rng& rng) {
  const auto count = static_cast<std::size_t>(plan.operators);
  switch (plan.theme) {
    case Theme::suspects:
      return draw_suspect(plan.backend, backlog, rng);
    case Theme::views:
      return draw_batch({plan.backend, supply_.take_valid(SampleGroup::aliasing, count, rng), /*may_break=*/true}, rng);
    case Theme::patterns:
      return draw_batch({plan.backend, supply_.take_valid(SampleGroup::patterns, count, rng)}, rng);
    case Theme::transforms:
      return draw_transform(plan.backend, rng);
    case Theme::modules:
    case Theme::optimizers:
      return draw_stateful(plan.backend, plan.theme == Theme::optimizers, rng);
    default:
      return draw_operators(plan, rng);
  }
}

CallCases::CallSweep& CallCases::sweep_of(const std::string& route, Rng& rng) {
  CallSweep& sweep = sweeps_[route];
  if (!std::exchange(sweep.has_begun, true)) {
    for (const SampleRole role : {SampleRole::option, SampleRole::backward, SampleRole::forward}) {
      std::vector<std::pair<const Callable*, SampleRole>> turns;
      for (const Callable& function : catalogue_->functions) {
        const bool fits = route == kExportRoute ? function.composite && role != SampleRole::backward
                                                : !function.composite || !may_export_;
        if (fits && function.name.starts_with(kAtenPrefix) && !function.samples.empty() &&
            supply_.filter().wants(function.name))
          turns.emplace_back(&function, role);
      }
      rng.shuffle(turns);
      // The overloads of an operator mostly end in the same code, so one of each goes first.
      std::set<std::string> seen;
      std::ranges::stable_partition(turns, [&](const auto& turn) {
        const std::string& name = turn.first->name;
        return !seen.insert(name.substr(0, name.rfind('.'))).second;
      });
      if (backend_of(route).has_kernels)
        std::ranges::stable_partition(turns, [](const auto& turn) { return is_in_table(*turn.first); });
      sweep.left.append_range(turns);
    }
  }
  return sweep;
}

std::optional<Case> CallCases::draw_cells(std::span<const Callable* const> functions, bool gradients,
                                          const std::string& backend, Rng& rng) {
  const auto is_wanted = [&](SampleRole role) {
    return role >= SampleRole::forward && (role == SampleRole::backward) == gradients;
  };
  std::erase_if(sweep_of(backend, rng).left, [&](const auto& turn) {
    return is_wanted(turn.second) && std::ranges::contains(functions, turn.first);
  });
  Batch batch{.route = backend};
  for (const Callable* function : functions) {
    for (CallSample& sample : samples_of(*function)) {
      if (is_wanted(sample.role) && supply_.sort_out(sample, 0, rng)) batch.samples.push_back(std::move(sample));
    }
  }
  set_draws_apart(batch);
  if (batch.samples.empty()) return std::nullopt;
  Case subject = case_of_sample(side_by_side(batch.samples));
  subject.options = {.backend = backend, .fullgraph = true};
  // The caller halves a group of functions. The samples of one are halved here.
  if (functions.size() == 1) in_flight_[id_of_program(subject)] = std::move(batch);
  return subject;
}

CallCases::Samples CallCases::next_in_sweep(const std::string& route, std::size_t count, Rng& rng) {
  CallSweep& sweep = sweep_of(route, rng);
  Samples samples;
  for (; samples.size() < count && !sweep.left.empty(); sweep.left.pop_back()) {
    for (CallSample& sample : samples_of(*sweep.left.back().first)) {
      if (sample.role == sweep.left.back().second && supply_.filter().allows(case_of_sample(sample)) &&
          supply_.sort_out(sample, 0, rng))
        samples.push_back(std::move(sample));
    }
  }
  return samples;
}

std::optional<Case> CallCases::draw_operators(const GeneratorOptions& plan, Rng& rng) {
  if (favours_) return draw_batch({plan.backend, supply_.take_valid(SampleGroup::favoured, kAimedInGraph, rng)}, rng);
  if (supply_.has_seeds() && rng.chance(kSeedShare))
    return draw_batch({plan.backend, supply_.take_valid(SampleGroup::seeds, 2, rng)}, rng);
  const bool has_sweep = !sweeps_[std::string(kExportRoute)].is_over();
  const bool is_cheap = backend_of(plan.backend).stage == Stage::decomposition;
  const bool exports = may_export_ && is_cheap && rng.chance(has_sweep ? kExportShareInSweep : kExportShare);
  Batch batch{.route = exports ? std::string(kExportRoute) : plan.backend};
  const auto count = std::min(static_cast<std::size_t>(plan.operators), is_aimed_ ? kAimedInGraph : kSweptInGraph);
  // Elsewhere the table's operators have had their plain calls, and changed samples bring more.
  if (rng.chance(is_cheap || is_only_backend_ ? kSweepShare : 1 - kSweepShare))
    batch.samples = next_in_sweep(batch.route, count, rng);
  if (batch.samples.empty()) batch.samples = supply_.take_valid(SampleGroup::operators, count, rng);
  return draw_batch(std::move(batch), rng);
}

// A draw of another size in a wider run would void that run as evidence for the whole graph.
void CallCases::set_draws_apart(Batch& batch) {
  const auto drawing = std::ranges::stable_partition(
      batch.samples, [](const CallSample& sample) { return !sample.screening.value_or(Screening{}).draws; });
  if (!drawing.empty() && drawing.size() < batch.samples.size()) {
    retries_.push_back({batch.route, {drawing.begin(), drawing.end()}, batch.may_break});
    batch.samples.erase(drawing.begin(), drawing.end());
  }
}

std::optional<Case> CallCases::draw_batch(Batch batch, Rng& rng) {
  std::erase_if(batch.samples, [&](const CallSample& sample) {
    return declined_.contains({batch.route, sample.program.main.body.back().op});
  });
  set_draws_apart(batch);
  if (batch.samples.empty()) return std::nullopt;
  Case subject = with_options(side_by_side(batch.samples), batch.route, rng);
  // Under fullgraph, a call that returns has gone through the compiler.
  subject.options.fullgraph = !batch.may_break;
  if (batch.route == kExportRoute) {
    subject.options = {.path = Path::exported, .decomposed = true};
    subject.history = {Call{.arguments = std::get<Call>(subject.history.front()).arguments}};
  }
  in_flight_[id_of_program(subject)] = std::move(batch);
  return subject;
}

void CallCases::learn(const Case& subject, const Judgement& judgement, double cpu_s, bool is_sweeping) {
  is_sweeping = is_sweeping || is_only_backend_ || is_aimed_ ||
                !sweeps_[std::string(backend_at(Stage::decomposition).name)].has_called_all();
  if (supply_.filter().seeks_suspects) {
    screening_credit_s_ = std::min(
        kMostCreditS, screening_credit_s_ + (cpu_s * (is_sweeping ? kScreeningInSweep : kScreeningAfterSweep)));
  }
  auto entry = in_flight_.extract(id_of_program(subject));
  if (entry.empty() || shows_its_operators(judgement)) return;
  const auto& [route, samples, may_break] = entry.mapped();
  if (samples.size() == 1) {
    if (samples.front().program.main.body.size() == 1)
      declined_.emplace(route, samples.front().program.main.body.back().op);
    return;
  }
  const auto middle = samples.begin() + (std::ssize(samples) / 2);
  retries_.push_back({route, {samples.begin(), middle}, may_break});
  retries_.push_back({route, {middle, samples.end()}, may_break});
}

std::optional<Case> CallCases::next_retry(const std::string& backend, Rng& rng) {
  const auto is_due = [&](const Batch& batch) {
    return batch.route == backend || (batch.route == kExportRoute && backend_of(backend).stage == Stage::decomposition);
  };
  const auto found = std::ranges::find_if(retries_, is_due);
  if (found == retries_.end()) return std::nullopt;
  Batch batch = std::move(*found);
  retries_.erase(found);
  return draw_batch(std::move(batch), rng);
}

std::optional<Case> CallCases::draw_suspect(const std::string& backend, const CallBacklog& backlog, Rng& rng) {
  const Stage stage = backend_of(backend).stage;
  const bool has_demand = backlog.at(std::to_underlying(Severity::silent)) < kMostWaiting;
  for (int round = 0; has_demand && round < kMostRoundsAtOnce && screening_credit_s_ > 0; ++round)
    screening_credit_s_ -=
        supply_.screen_more(rng.chance(kWritesScreened) ? SampleGroup::aliasing : SampleGroup::operators, rng);
  // No decomposition runs on the backend that stops at AOTAutograd.
  if (stage == Stage::autograd && !is_only_backend_) return std::nullopt;
  const auto is_wanted = [&](Forecast forecast) {
    const bool needs_kernels = forecast == Forecast::mispredicted || forecast == Forecast::refused_late;
    return backlog.at(std::to_underlying(likely_severity(forecast))) < kMostWaiting &&
           (is_only_backend_ || needs_kernels == (stage == Stage::code_generation));
  };
  const std::optional<CallSample> sample = supply_.take_suspect(is_wanted, rng.chance(kRemoteShare));
  if (!sample) return std::nullopt;
  Case subject = case_of_sample(*sample);
  // Only under fullgraph does a size that depends on data stay in the graph.
  const Forecast forecast = sample->screening.value_or(Screening{}).forecast;
  subject.options = {.backend = backend, .fullgraph = likely_severity(forecast) == Severity::loud};
  return subject;
}

// Most often one of the same family, or for one of torch.func, a function with rules of its own. A pair seldom recurs.
const Transform& CallCases::draw_inner_transform(const Transform& outer, Rng& rng) {
  std::vector<double> weights;
  for (const Transform& each : all_transforms()) {
    const double own_rules = outer.family == "func" && each.family == "rules" ? 24 : 1;
    const double weight = each.family == "subclass" ? 0 : own_rules * (each.family == outer.family ? 2 : 1);
    weights.push_back(weight / (1 + (20 * nested_[{&outer, &each}])));
  }
  const Transform& inner = all_transforms()[rng.weighted(weights)];
  ++nested_[{&outer, &inner}];
  return inner;
}

// The transforms take turns, and each gets whatever operator is next.
std::optional<Case> CallCases::draw_transform(const std::string& backend, Rng& rng) {
  const Transform& outer = all_transforms()[transforms_drawn_++ % all_transforms().size()];
  const bool writes = outer.family == "control" && rng.chance(0.25);
  Samples samples = supply_.take_valid(SampleGroup::operators, kHelpersTried, rng);
  std::erase_if(samples, [&](const CallSample& each) {
    const Statement& call = each.program.main.body.back();
    return !suits_transform(each) || is_write(call) || trusts_its_operands(call.op) ||
           each.screening.value_or(Screening{}).draws;
  });
  CallSample sample = samples.empty() ? CallSample{} : std::move(samples.front());
  // Most operators of the target would leave a new transform without a verdict for long.
  if (samples.empty() || writes || transforms_drawn_ <= all_transforms().size() || rng.chance(0.3)) {
    sample = {.program = {.main = {.name = Name(kMainFunction), .results = {"v0"}}}};
    const Ref first = add_argument(sample, draw_tensor(rng, DType::float32, {2, rng.between(2, 5)}));
    const Ref second = add_argument(sample, draw_tensor(rng, DType::float32, {}));
    sample.program.main.body = {
        {.results = {"v0"}, .op = writes ? "Tensor.add_" : "torch.mul", .operands = {first, second}}};
  }
  std::vector<const Transform*> nest = {&outer};
  while (transforms_drawn_ > all_transforms().size() && !writes && nest.size() < 3 &&
         rng.chance(nest.size() == 1 ? 0.65 : 0.1))
    nest.push_back(&draw_inner_transform(*nest.back(), rng));
  for (const Transform* transform : nest | std::views::reverse) sample = transformed(std::move(sample), *transform);

  auto& first = std::get<TensorSpec>(sample.arguments.front());
  first.requires_grad = !writes && rng.chance(0.35);
  if (first.requires_grad) sample.screening = Screening{.differentiable = {0}};
  Block& body = sample.program.main.body;
  if (writes && rng.chance(0.5))
    body.insert(body.begin(), {.op = "Tensor.mul_", .operands = {Ref{"x0"}, std::int64_t{2}}});
  Case subject = case_of_sample(sample);
  subject.options = draw_options(rng, backend, subject.program);
  subject.options.fullgraph = std::ranges::none_of(nest, &Transform::breaks_graph) && rng.chance(0.8);
  // Control flow may write to its operands only where nothing is recorded.
  if (writes) std::get<Call>(subject.history.front()).contexts = {{"grad_mode", "off"}};
  return subject;
}

// A module or an optimizer keeps state, so it is not screened, and has a graph to itself.
std::optional<Case> CallCases::draw_stateful(const std::string& backend, bool is_optimizer, Rng& rng) {
  std::vector<const Callable*> classes;
  for (const Callable& function : catalogue_->functions) {
    if (is_optimizer ? function.name.starts_with(kOptimizerPrefix) : names_module_class(function.name))
      classes.push_back(&function);
  }
  std::erase_if(classes, [&](const Callable* each) { return !supply_.filter().wants(each->name); });
  Samples samples = classes.empty() ? Samples{} : samples_of(*rng.pick(classes));
  if (samples.empty()) return std::nullopt;
  CallSample sample = std::move(rng.pick(samples));
  const std::optional<Screening> screening = sample.screening;
  if (const auto& dtypes = supply_.filter().dtypes) cast_into(sample, *dtypes, rng);
  for (auto edits = rng.between(0, 2); edits > 0; --edits) edit_sample(sample, *catalogue_, rng);
  sample.screening = screening;
  if (!is_optimizer && rng.chance(0.5)) {
    require_gradients_of(sample);
    sample.screening = Screening{.differentiable = {0}};
  }
  Case subject = case_of_sample(sample);
  subject.options = draw_options(rng, backend, subject.program);
  subject.options.settings.erase("freezing");
  if (is_optimizer) {
    subject.options.fullgraph = false;
    return subject;
  }
  const Call call = std::get<Call>(subject.history.front());
  const auto* input = call.arguments.empty() ? nullptr : std::get_if<TensorSpec>(call.arguments.data());
  if (input != nullptr && input->dtype != DType::float32 && kFloats.contains(input->dtype))
    subject.history.insert(subject.history.begin(), ChangeModule{.change = ModuleChange::cast, .dtype = input->dtype});
  subject.history.insert(subject.history.end(), {ChangeModule{.change = ModuleChange::eval}, call});
  return subject;
}

void CallCases::add_setting(CompileOptions& options, Rng& rng) const {
  if (catalogue_->settings.empty() || options.path != Path::compile || !rng.chance(kWithOwnSetting)) return;
  const auto& [name, is_on] = rng.pick(catalogue_->settings);
  if (backend_of(options.backend).has_kernels || !find_setting(name).value().inductor_only)
    options.settings.emplace(name, is_on ? "off" : "on");
}

}  // namespace stalemate
