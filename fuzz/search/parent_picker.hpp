// libFuzzer as the scheduler of the corpus: it weighs each kept case by how rare the features of its mutants have been,
// and says which to mutate next.
//
// libFuzzer expects to run one input at a time and never to return, so it lives on a thread of its own, and its inputs
// are only the ids of cases. Its mutator publishes the parent that it was given, and waits. The search then runs a
// round of that parent's mutants, and libFuzzer takes their features for those of one run. It never waits on PyTorch.
//
// Any other case reaches libFuzzer as a file in a folder that it watches, which credits no parent.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "fuzz/search/features.hpp"

namespace stalemate {

using CaseId = std::uint64_t;

// Once in a process, and before other threads write to standard error. The folder is emptied, and is the picker's own.
void start_parent_picker(std::uint64_t seed, const std::filesystem::path& folder);

// The case can be chosen once some round has ended.
void add_parent(CaseId id, std::span<const Feature> features);

// Empty until libFuzzer has a case to choose.
std::optional<CaseId> chosen_parent();

// Reports the features of the chosen parent's mutants, and has the next parent chosen. If any is new to libFuzzer, it
// keeps `best`.
void end_round(CaseId best, std::span<const Feature> features);

}  // namespace stalemate
