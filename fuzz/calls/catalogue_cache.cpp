#include "fuzz/calls/catalogue_cache.hpp"

#include <chrono>
#include <filesystem>
#include <optional>
#include <regex>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/embedded.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"
#include "harness/os/process.hpp"
#include "harness/pool/pool.hpp"
#include "oracles/failures.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate {
namespace {

constexpr std::chrono::minutes kReadingLimit{20};
constexpr std::chrono::milliseconds kLockRetry{200};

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

std::optional<Catalogue> cached_catalogue(const std::filesystem::path& file) {
  if (!is_there(file)) return std::nullopt;
  std::error_code ignored;  // The cache is pruned of what was least recently used.
  std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), ignored);
  try {
    return parse_catalogue(read_file(file));
  } catch (const InputError&) {
    discard(file);
    return std::nullopt;
  }
}

// Returns what went wrong, if anything is known of that.
std::string write_catalogue(Pool& pool, const std::filesystem::path& file, const std::stop_token& stop) {
  const std::stop_callback abandon(stop, [&] { pool.cancel(); });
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

CatalogueLoader::Loaded CatalogueLoader::read_from_target(const std::filesystem::path& python,
                                                          const std::filesystem::path& file,
                                                          const std::stop_token& stop) {
  FileLock lock(file.native() + ".lock");
  while (!lock.try_lock()) {
    if (stop.stop_requested()) return {};
    std::this_thread::sleep_for(kLockRetry);
  }
  if (std::optional<Catalogue> from_peer = cached_catalogue(file)) return {.catalogue = std::move(*from_peer)};
  // The file serves every later run on this PyTorch, so nothing that the user imports may have a say in it.
  std::optional<Pool> pool(std::in_place, PoolOptions{.target = {.python = python}, .warm_inductor = false});
  std::string failure = write_catalogue(*pool, file, stop);
  const double before_s = children_cpu_s();
  pool.reset();
  cpu_s_ = children_cpu_s() - before_s;
  if (!is_there(file)) return {.failure = std::move(failure)};
  return {.catalogue = parse_catalogue(read_file(file))};
}

CatalogueLoader::CatalogueLoader(const std::filesystem::path& python, const TargetInfo& target, SayLine say)
    : say_(std::move(say)) {
  const std::filesystem::path file = catalogue_file(target);
  if (std::optional<Catalogue> cached = cached_catalogue(file)) {
    loaded_.catalogue = std::move(*cached);
    return;
  }
  say_("Reading this PyTorch's operators and their samples, which takes a minute or two the first time");
  std::packaged_task<Loaded(std::stop_token)> task(
      [=, this](const std::stop_token& stop) { return read_from_target(python, file, stop); });
  pending_ = task.get_future();
  reader_ = std::jthread(std::move(task));
}

bool CatalogueLoader::is_ready() const {
  return !pending_.valid() || pending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

const Catalogue& CatalogueLoader::wait() {
  if (pending_.valid()) {
    loaded_ = pending_.get();
    if (!loaded_.failure.empty())
      say_(fmt::format("Going on with Stalemate's own table of operators alone: {}", loaded_.failure));
  }
  return loaded_.catalogue;
}

Catalogue load_catalogue(const std::filesystem::path& python, const TargetInfo& target, SayLine say) {
  return CatalogueLoader(python, target, std::move(say)).wait();
}

}  // namespace stalemate
