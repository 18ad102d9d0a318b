#include "tests/support/models.hpp"

#include <filesystem>
#include <map>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "harness/emitter/emitter.hpp"

namespace stalemate {

Target models_target(std::string_view version) {
  Target target{.python = provision_torch(version),
                .imports = {"tests/oracles/small_errors.py", "tests/oracles/gross_errors.py",
                            "tests/bench/controls/other_order.py"}};
  for (const auto& file : std::filesystem::directory_iterator(std::filesystem::absolute("tests/models"))) {
    if (file.path().extension() == ".py") target.models.push_back(file);
  }
  return target;
}

Pool& models_pool(std::string_view version) {
  static std::map<std::string, Pool, std::less<>> pools;
  if (const auto found = pools.find(version); found != pools.end()) return found->second;
  const PoolOptions options{.target = models_target(version),
                            .jobs = 2,
                            .warm_inductor = false,
                            .knob_reset = emit_knob_reset(),
                            .knob_probe = emit_knob_probe()};
  return pools.try_emplace(std::string(version), options).first->second;
}

History history_of(const UserModel& model, std::string_view title, const CompileOptions& options) {
  const auto found = survey(models_pool(), model);
  if (!found) throw std::runtime_error(found.error());
  for (History& history : design_histories(*found, options)) {
    if (history.title == title) return std::move(history);
  }
  throw std::runtime_error(fmt::format("{} has no history {:?}", model.name, title));
}

std::vector<std::string> Checked::divergences() const {
  std::vector<std::string> found;
  for (const nlohmann::json& row : line.at("rows")) {
    if (row.at("finding").get<std::string>().empty()) continue;
    found.push_back(fmt::format("{}: {}", row.at("history").get<std::string>(), row.at("verdict").get<std::string>()));
  }
  return found;
}

Checked run_check(const std::string& out, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"check", "--json", "--out", out});
  Checked checked{.run = run_stalemate(arguments)};
  if (checked.run.last_line().starts_with('{')) checked.line = nlohmann::json::parse(checked.run.last_line());
  return checked;
}

}  // namespace stalemate
