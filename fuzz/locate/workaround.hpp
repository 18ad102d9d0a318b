// Ways around a bug in a user's model that keep the rest of it compiled.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/locate/part_search.hpp"
#include "reports/finding.hpp"

namespace stalemate {

struct Workaround {
  std::set<std::string> left_out;  // As in UserModel.
  std::set<std::string> settings;  // Statements that run before the model is compiled.

  void add(const Workaround& other);
  bool operator==(const Workaround&) const = default;
};

// Whether it is not the model itself, and Python can spell the way to it as attributes of one variable.
bool can_leave_out(const std::string& module);

// What is worth trying for a part, the least drastic first. The finding is that of the part's own case. The last may
// patch PyTorch, which can prove a cause and is never offered.
std::vector<Workaround> workarounds_for(const Recording& recording, const FaultyPart& faulty, const Finding& finding);

Experiment with_workaround(Case subject, const Workaround& workaround);

// As the user would write it. Empty if it cannot be offered.
std::string python_workaround(const Workaround& workaround, const Case& subject);

// "blocks.5.act" for "model.blocks.5.act", and nothing for the model itself.
std::string name_of_module(const std::string& module);

}  // namespace stalemate
