// Gets a target's catalogue, which takes about a minute of CPU to read and is then kept in the cache folder.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <stop_token>
#include <string>
#include <thread>

#include "corpus/calls/catalogue.hpp"
#include "harness/target.hpp"

namespace stalemate {

// Gets a line before a long wait, and one if the catalogue cannot be read. The catalogue is then empty.
using SayLine = std::function<void(const std::string&)>;

// Reads in the background what the cache folder lacks, and abandons that when it is destroyed.
class CatalogueLoader {
 public:
  CatalogueLoader() = default;  // Of an empty catalogue.
  CatalogueLoader(const std::filesystem::path& python, const TargetInfo& target, SayLine say);

  [[nodiscard]] bool is_ready() const;
  const Catalogue& wait();

  // What the reading has added to children_cpu_s().
  [[nodiscard]] double cpu_s() const { return cpu_s_; }

 private:
  struct Loaded {
    Catalogue catalogue;
    std::string failure;
  };

  Loaded read_from_target(const std::filesystem::path& python, const std::filesystem::path& file,
                          const std::stop_token& stop);

  SayLine say_;
  std::atomic<double> cpu_s_ = 0;
  Loaded loaded_;
  std::future<Loaded> pending_;
  std::jthread reader_;
};

Catalogue load_catalogue(const std::filesystem::path& python, const TargetInfo& target, SayLine say);

}  // namespace stalemate
