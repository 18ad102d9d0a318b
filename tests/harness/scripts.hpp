// Hand-written scripts for the pool's tests, and ways to read what they showed.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "harness/pool/pool.hpp"

namespace stalemate {

// In `body`, `step(lambda: value)` is the next observed step, and records the value as its result.
inline std::string part_of(std::string_view body) {
  return fmt::format(R"(
import itertools, os, time, torch
steps = itertools.count()
def step(action):
    values = {{}}
    with observe(next(steps)):
        values["result"] = action()
    observe.record(values)
{})",
                     body);
}

inline Job job_of(std::string_view body, Executor executor = Executor::fast) {
  return {.scripts = {{.parts = {part_of(body)}}}, .executor = executor};
}

inline Observation observe(Pool& pool, std::string_view body, Executor executor = Executor::fast) {
  return pool.run(job_of(body, executor)).observations.at(0);
}

inline const TensorData& tensor_at(const Observation& observation, std::size_t step,
                                   const std::string& path = "result") {
  return std::get<TensorData>(observation.steps.at(step).values.at(path));
}

inline std::string repr_at(const Observation& observation, std::size_t step, const std::string& path = "result") {
  return std::get<PythonData>(observation.steps.at(step).values.at(path)).repr;
}

inline std::vector<float> floats_of(const TensorData& tensor) {
  std::vector<float> elements(tensor.bytes.size() / sizeof(float));
  std::memcpy(elements.data(), tensor.bytes.data(), tensor.bytes.size());
  return elements;
}

}  // namespace stalemate
