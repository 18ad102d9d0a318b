// How far one element of a correct result may be from eager's, by what the reference runs do to that element.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "oracles/elements.hpp"

namespace stalemate {

// One tensor in each run of the Evidence that got through its step and gave it eager's shape. Any may be missing.
struct References {
  const TensorData* referee = nullptr;
  const TensorData* widened = nullptr;
  const TensorData* unnudged = nullptr;
  const TensorData* refilled = nullptr;
  std::vector<const TensorData*> nudged;
  std::vector<const TensorData*> zero_fed;
  std::vector<const TensorData*> reseeded;
};

// Eager's tensor and its references, read as numbers. They must outlive it.
class Allowances {
 public:
  // `before` is as in TensorData.
  Allowances(const Elements& eager, std::string_view before, const References& references);

  // Whether the element is so close to eager's that no run is needed.
  [[nodiscard]] bool agrees(std::size_t index, Element compiled) const;

  // What an element is allowed before any run has moved it. It is relative, so that small numbers count as much as
  // large ones.
  [[nodiscard]] Real base(std::size_t index) const;

  // The furthest that rounding takes the element from eager's, among the runs in which both are finite.
  [[nodiscard]] Real spread(std::size_t index) const;

  // Whether the runs show that rounding can give `compiled`, however far that is from eager's element.
  [[nodiscard]] bool is_unbounded(std::size_t index, Element compiled) const;

  // Whether PyTorch leaves the element open: it follows uninitialised memory, it is a NaN that zeros fed to an unused
  // output explain, or it is a complex number that is not finite on either side, whose parts C leaves open.
  [[nodiscard]] bool is_unspecified(std::size_t index, Element compiled) const;

  // The furthest that other random numbers take any element of the tensor. It is zero if none follows them.
  [[nodiscard]] Real spread_of_draws() const;
  [[nodiscard]] bool draws_change_finiteness() const;

  // Whether `compiled` is far further from the element than any other random numbers take it. That happens by chance
  // too, as where no run's dropout hit the element, and the second function says to how many elements of one run.
  [[nodiscard]] bool stands_out_from_draws(std::size_t index, Element compiled) const;
  [[nodiscard]] std::size_t most_standing_out_by_chance() const;

  [[nodiscard]] const std::optional<Elements>& referee() const { return referee_; }

 private:
  // Calls `visit` with the element as each run that differs from eager by rounding alone has it.
  void each_rounded(std::size_t index, const auto& visit) const;

  Elements eager_;
  std::optional<Elements> before_;
  std::optional<Elements> referee_;
  std::optional<Elements> widened_;
  std::optional<Elements> unnudged_;
  std::optional<Elements> refilled_;
  std::vector<Elements> nudged_;
  std::vector<Elements> zero_fed_;
  std::vector<Elements> reseeded_;
};

// The furthest of a dozen runs is about two standard deviations out, and seldom under one. Four times that is beyond
// any rounding error, and still a thousandth of a 1% error in float32.
inline constexpr Real kSpreadMargin = 4;

}  // namespace stalemate
