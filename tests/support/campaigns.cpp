#include "tests/support/campaigns.hpp"

#include <chrono>
#include <fstream>
#include <thread>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "tests/support/stored_cases.hpp"

namespace stalemate {
namespace fs = std::filesystem;

std::vector<std::string> faulty_campaign(const fs::path& scratch, const fs::path& out,
                                         const std::vector<std::string>& more) {
  const fs::path seed = scratch / "seed.json";
  write_file(seed, print_case(unary_case("abs")));
  std::vector<std::string> words = {
      "fuzz", "--backend=eager", "--jobs=1", "--seed=1", "--import=fuzz/cli/self_test_fault.py", "--out",
      out,    "--seeds",         seed};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

FindingReport made_up_finding(const std::string& op, const std::string& torch_version) {
  return {.finding = {.signature = "value in dynamo with " + op,
                      .layer = "dynamo",
                      .ops = {op},
                      .minimal = true,
                      .reproduces = true,
                      .divergence = {.path = "result"},
                      .target = {.torch_version = torch_version}},
          .reduced = unary_case(op),
          .reproducer = "import torch\n"};
}

std::map<std::string, std::string> contents_of(const fs::path& folder) {
  std::map<std::string, std::string> contents;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) contents[entry.path().lexically_relative(folder)] = read_file(entry.path());
  }
  return contents;
}

std::vector<int> processes_with(const std::string& variable) {
  std::vector<int> found;
  for (const fs::path& process : entries_of("/proc")) {
    if (process.filename().native().find_first_not_of("0123456789") != std::string::npos) continue;
    std::ifstream environment(process / "environ");
    for (std::string entry; std::getline(environment, entry, '\0');) {
      if (entry == variable) found.push_back(std::stoi(process.filename()));
    }
  }
  return found;
}

bool eventually(const std::function<bool()>& holds, int seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace stalemate
