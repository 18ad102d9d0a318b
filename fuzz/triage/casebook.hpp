// The causes that have been found so far, against which a suspect is recognised as a repeat.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "fuzz/reduce/symptom.hpp"
#include "fuzz/triage/ingredients.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// What can be said of a specimen without running it.
struct Description {
  explicit Description(const Specimen& specimen);

  Kind kind;
  std::string symptom;
  std::string backend;
  Ingredients ingredients;
  Ingredients changes;
  std::size_t statements;
};

struct PastFinding {
  Finding finding;
  Description witness;
  Ingredients needs;
};

// Safe to use from any thread.
class Casebook {
 public:
  // The earlier cause that the finding has, or null. It is kept even so, as one more form that the cause can take.
  std::shared_ptr<const PastFinding> add(const Finding& finding, const Case& reduced);

  // The causes all of whose needs the specimen has, with a symptom that they could have.
  [[nodiscard]] std::vector<std::shared_ptr<const PastFinding>> resembled_by(const Description& description) const;

  [[nodiscard]] std::size_t size() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<const PastFinding>> causes_;
};

// Whether to resemble this cause is to have it, so that no run is needed.
bool is_proved_by_resemblance(const PastFinding& cause);

}  // namespace stalemate
