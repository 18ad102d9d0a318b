// Series of calls, each of which varies one thing about a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "fuzz/check/survey.hpp"

namespace stalemate {

struct InputTour {
  std::string title;
  std::vector<std::vector<Variation>> calls;
};

using InputTours = std::vector<InputTour>;

// Each is empty where the inputs have nothing of its kind.
InputTours growth_tours(const Survey& survey);
InputTours batch_tours(const Survey& survey);
InputTours size_tours(const Survey& survey);
InputTours number_tours(const Survey& survey);
InputTours edge_number_tours(const Survey& survey);  // Zeros of either sign, and the other numeric type.
InputTours aliasing_tours(const Survey& survey);
InputTours layout_tours(const Survey& survey);
InputTours gradient_tours(const Survey& survey);

}  // namespace stalemate
