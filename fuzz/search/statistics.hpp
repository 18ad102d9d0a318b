// Turns finished cases into a campaign's figures.
#pragma once

#include "fuzz/run/case_run.hpp"
#include "oracles/reference/model.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// Counts the case, its verdicts and what it compiled. Returns whether eager ran it as the model predicted.
bool enter_case(Summary& summary, const Case& subject, const Prediction& prediction, const CaseResult& case_result);

// The live operators of each forward or backward graph that this run really compiled. A call counts once, however many
// graphs its breaks made, and in part if a cache answered for some of them.
std::int64_t operators_compiled(const Case& subject, const Prediction& prediction, const Observation& compiled);

// Whether Dynamo declined nothing, and left no statement to Python.
bool was_traced_whole(const Judgement& judgement);

}  // namespace stalemate
