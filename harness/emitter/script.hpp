// Python text for the worker to run.
#pragma once

#include <string>
#include <vector>

namespace stalemate {

// Each part runs as a module of its own, with one extra global, `observe`:
//
//   with observe(3):                     # Step 3 of the history. An exception is recorded and goes no further.
//       result = fn(x0)
//   observe.record({"result": result})   # Once after each step: the values by path. Containers are flattened.
//
// Each part after the first is a restart: it runs in a process that has compiled nothing, on the same disk caches.
struct Script {
  std::vector<std::string> parts;
};

}  // namespace stalemate
