#include "fuzz/check/histories.hpp"

#include <functional>
#include <ranges>
#include <utility>

#include "corpus/tables/delivery.hpp"
#include "fuzz/check/input_tours.hpp"
#include "fuzz/check/knob_tours.hpp"

namespace stalemate {
namespace {

using StepList = std::vector<Step>;

// Any but the one that a call's inputs are drawn under by default.
constexpr std::int64_t kSecondSeed = 2;

Call call_with(std::vector<Variation> variations) { return {.variations = std::move(variations)}; }

// Eager rejects those that have nothing to differentiate.
StepList with_backward(const StepList& steps) {
  StepList longer;
  for (const Step& step : steps) {
    longer.push_back(step);
    if (std::holds_alternative<Call>(step)) longer.emplace_back(Backward{});
  }
  return longer;
}

class Designer {
 public:
  Designer(const Survey& survey, CompileOptions options) : survey_(&survey), options_(std::move(options)) {}

  std::vector<History> for_guarded_path() && {
    const Survey& survey = *survey_;
    add_as_it_is("as given", with_backward(other_data()));
    if (delivery_of(options_.path).can_reload) add("saved and loaded", with_backward(other_data())).reloaded = true;
    // What a model meets in production comes first.
    if (survey.keeps_state) add_as_it_is("several steps", several_steps());
    add_inputs(growth_tours(survey));
    add_inputs(batch_tours(survey), /*backward=*/true);
    add_module_changes();
    add_inputs(size_tours(survey));
    add_restart();
    add_knobs([](const KnobTour& tour) { return tour.weight > 2 && !tour.returns; });
    if (survey.writes) add_inputs(aliasing_tours(survey));
    add_numbers();
    add_inputs(gradient_tours(survey), /*backward=*/true);
    add_inputs(edge_number_tours(survey));
    add_knobs([](const KnobTour& tour) { return tour.weight >= 1 && tour.weight <= 2; });
    add_inputs(layout_tours(survey));
    if (!survey.writes) add_inputs(aliasing_tours(survey));
    add_knobs([](const KnobTour& tour) { return tour.weight > 2 && tour.returns; });
    add_backward_under_knobs();
    if (!options_.dynamic) add("dynamic=True", other_batches()).dynamic = true;
    add_gradients_after_changes();
    add_knobs([](const KnobTour& tour) { return tour.weight < 1; });
    return std::move(histories_);
  }

  // Such a path promises only what it captured, so each history is one way to capture.
  std::vector<History> for_unguarded_path() && {
    const Delivery& delivery = delivery_of(options_.path);
    StepList steps = other_data();
    if (delivery.exports) steps.append_range(other_batches() | std::views::drop(1));
    for (Step& step : steps) std::get<Call>(step).contexts.push_back({"grad_mode", "off"});
    // A function's parameters become constants, which cannot require grad.
    if (survey_->has_parameters && !survey_->model.is_module)
      steps.insert(steps.begin(), ChangeModule{ModuleChange::freeze});

    add_as_it_is("as given", steps);
    if (survey_->training) {
      steps.insert(steps.begin(), ChangeModule{ModuleChange::eval});
      add_as_it_is("eval mode", steps);
    }
    if (delivery.exports && !survey_->tensors.empty()) add_as_it_is("dynamic shapes", steps).dynamic = true;
    if (delivery.can_reload) add_as_it_is("saved and loaded", steps).reloaded = true;
    // NativeRT takes flat results, and strict export would not run the statement that notes how they were nested.
    if (delivery.exports && options_.path != Path::nativert) add_as_it_is("strict", steps).strict = true;
    return std::move(histories_);
  }

 private:
  static StepList other_data() { return {Call{}, call_with({Redraw{kSecondSeed}, Refill{}})}; }

  // An optimizer makes its state in the first step, and uses it for the first time in the second.
  static StepList several_steps() {
    constexpr std::int64_t kSteps = 4;
    StepList steps;
    for (std::int64_t step = 0; step < kSteps; ++step) steps.emplace_back(call_with({Redraw{kSecondSeed + step}}));
    return steps;
  }

  [[nodiscard]] StepList other_batches() const {
    StepList steps = {Call{}};
    for (const InputTour& tour : batch_tours(*survey_)) {
      steps.insert(steps.end(), {call_with(tour.calls.at(1)), call_with(tour.calls.at(2))});
    }
    return steps;
  }

  CompileOptions& add_as_it_is(std::string title, StepList steps) {
    histories_.push_back(
        {.title = std::move(title),
         .subject = {.program = {.model = survey_->model}, .options = options_, .history = std::move(steps)},
         .patience = survey_->patience});
    return histories_.back().subject.options;
  }

  // Where the two sides draw differently nothing can be compared, and eval mode usually ends the draws.
  CompileOptions& add(std::string title, const StepList& steps) {
    const bool calms = survey_->draws && survey_->training;
    StepList calmed;
    for (const Step& step : steps) {
      if (calms && calmed.empty()) calmed.emplace_back(ChangeModule{ModuleChange::eval});
      calmed.push_back(step);
      if (calms && std::holds_alternative<Restart>(step)) calmed.emplace_back(ChangeModule{ModuleChange::eval});
    }
    return add_as_it_is(std::move(title), std::move(calmed));
  }

  static StepList steps_of_tour(const InputTour& tour) {
    StepList steps;
    for (const std::vector<Variation>& variations : tour.calls) steps.emplace_back(call_with(variations));
    return steps;
  }

  void add_inputs(const InputTours& tours, bool backward = false) {
    for (const InputTour& tour : tours)
      add(tour.title, backward ? with_backward(steps_of_tour(tour)) : steps_of_tour(tour));
  }

  // Where no result requires grad, the inputs are made to.
  void add_with_grad(const std::string& title, StepList steps) {
    if (!survey_->differentiable && gradient_tours(*survey_).empty()) return;
    for (Step& step : steps) {
      auto* call = std::get_if<Call>(&step);
      if (call != nullptr && !survey_->differentiable) call->variations.emplace_back(RequireGrad{});
    }
    add(title + ", with grad", with_backward(steps));
  }

  void add_with_grad(const InputTours& tours) {
    for (const InputTour& tour : tours) add_with_grad(tour.title, steps_of_tour(tour));
  }

  // A number takes one way through the compiler where there is a backward graph, and another where there is none.
  void add_numbers() {
    add_inputs(number_tours(*survey_), /*backward=*/true);
    if (!survey_->differentiable) add_with_grad(number_tours(*survey_));
  }

  // Each backward graph costs another compile, so these changes come without one at first.
  void add_gradients_after_changes() {
    if (!survey_->differentiable) add_with_grad(batch_tours(*survey_));
    add_with_grad(size_tours(*survey_));
    add_with_grad(layout_tours(*survey_));
    for (const KnobTour& tour : knob_tours()) {
      if (tour.weight == 1 && !tour.returns) add_with_grad(tour.title, steps_through(tour.calls));
    }
  }

  void add_knobs(const std::function<bool(const KnobTour&)>& is_due) {
    for (const KnobTour& tour : knob_tours()) {
      if (is_due(tour)) add(tour.title, steps_through(tour.calls));
    }
  }

  void add_module_changes() {
    using enum ModuleChange;
    if (survey_->has_modules) {
      add_as_it_is("train and eval", with_backward({ChangeModule{eval}, Call{}, ChangeModule{train}, Call{},
                                                    ChangeModule{eval}, Call{}}));
    }
    if (survey_->has_parameters) {
      add("frozen and unfrozen", with_backward({ChangeModule{freeze}, Call{}, ChangeModule{unfreeze}, Call{},
                                                ChangeModule{update}, Call{}, ChangeModule{freeze}, Call{}}));
    }
  }

  void add_restart() {
    add("restart", {Call{}, Backward{}, Restart{}, call_with({Redraw{kSecondSeed}}), Backward{}, Restart{},
                    SetKnob{"default_dtype", "float64"}, Call{}});
  }

  void add_backward_under_knobs() {
    if (!survey_->differentiable && gradient_tours(*survey_).empty()) return;
    const Call call = survey_->differentiable ? Call{} : call_with({RequireGrad{}});
    const Call cast{.contexts = {{"autocast", "bfloat16"}}, .variations = call.variations};
    add("backward after a change", {cast, Backward{}, call, SetKnob{"default_dtype", "float64"}, Backward{}});
  }

  const Survey* survey_;
  CompileOptions options_;
  std::vector<History> histories_;
};

}  // namespace

std::vector<History> design_histories(const Survey& survey, const CompileOptions& options) {
  Designer designer(survey, options);
  return delivery_of(options.path).has_backend ? std::move(designer).for_guarded_path()
                                               : std::move(designer).for_unguarded_path();
}

}  // namespace stalemate
