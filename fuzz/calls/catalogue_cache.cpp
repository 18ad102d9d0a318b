#include "fuzz/calls/catalogue_cache.hpp"

#include <chrono>
#include <filesystem>
#include <regex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/embedded.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/pool.hpp"
#include "oracles/failures.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate {
namespace {

constexpr std::chrono::minutes kReadingLimit{20};

// It depends on the PyTorch and on the code that reads it.
std::filesystem::path catalogue_file(const TargetInfo& target) {
  std::string identity = fmt::format("{} {} {}", target.torch_version, target.torch_commit, target.python_version);
  static const std::regex own_import(R"(from \.(\w+) import)");
  std::vector<std::string> modules = {"catalogue"};
  for (std::size_t next = 0; next < modules.size(); ++next) {
    const std::string text(text_of_file(worker_files(), modules[next] + ".py"));
    identity += text;
    std::for_each(std::sregex_token_iterator(text.begin(), text.end(), own_import, 1), {}, [&](const auto& module) {
      if (!std::ranges::contains(modules, module.str())) modules.push_back(module.str());
    });
  }
  return cache_folder() / "catalogues" / (checksum_of(identity) + ".json");
}

// Returns what went wrong, if anything is known of that.
std::string read_from_target(const std::filesystem::path& python, const std::filesystem::path& file) {
  // The file serves every later run on this PyTorch, so nothing that the user imports may have a say in it.
  Pool pool({.target = {.python = python}, .warm_inductor = false});
  const std::string& path = file.native();
  const auto bytes = path | std::views::transform([](unsigned char byte) { return static_cast<int>(byte); });
  const std::string script = fmt::format(
      "import os\nfrom stalemate_worker.catalogue import "
      "write_catalogue\n\nwrite_catalogue(os.fsdecode(bytes([{}])))\n",
      fmt::join(bytes, ", "));
  const JobResult result = pool.run({.scripts = {{.parts = {script}}},
                                     .executor = Executor::stock,
                                     .clean_process = true,
                                     .time_limit = kReadingLimit});
  pool.check_alive();
  const auto* error = std::get_if<RaisedError>(&result.observations.front().ending);
  return error == nullptr ? "reading them did not finish" : describe(*error);
}

}  // namespace

Catalogue load_catalogue(const std::filesystem::path& python, const TargetInfo& target,
                         const std::function<void(const std::string&)>& say) {
  const std::filesystem::path file = catalogue_file(target);
  FileLock lock(file.native() + ".lock");
  lock.lock();
  if (is_there(file)) {
    std::error_code ignored;  // The cache is pruned of what was least recently used.
    std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), ignored);
    try {
      return parse_catalogue(read_file(file));
    } catch (const InputError&) {
      discard(file);
    }
  }
  say("Reading this PyTorch's operators and their samples, which takes a minute or two the first time");
  const std::string failure = read_from_target(python, file);
  if (is_there(file)) return parse_catalogue(read_file(file));
  say(fmt::format("Going on with Stalemate's own table of operators alone: {}", failure));
  return {};
}

}  // namespace stalemate
