#include "oracles/failures.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/overloaded.hpp"
#include "corpus/tables/codegen.hpp"
#include "oracles/refusals.hpp"

namespace stalemate {
namespace {

using namespace std::string_view_literals;

// What a machine that is out of memory, disk or processes makes of an error of this type, or of any type.
struct Exhaustion {
  std::string_view type;
  std::string_view phrase;
};

constexpr auto kExhaustions = std::to_array<Exhaustion>({
    {"MemoryError", ""},
    {"OutOfMemoryError", ""},
    {"", "DefaultCPUAllocator: can't allocate memory"},
    {"", "std::bad_alloc"},
    {"", "CUDA error: out of memory"},
    {"", "[Errno 12] Cannot allocate memory"},
    {"", "No space left on device"},
    {"", "failed to map segment from shared object"},
    {"", "libgomp: Thread creation failed"},
    {"BlockingIOError", "Resource temporarily unavailable"},
    {"CppCompileError", "out of memory"},
    {"CppCompileError", "Cannot allocate memory"},
    {"CppCompileError", "virtual memory exhausted"},
    {"CppCompileError", "Killed signal terminated program"},
    {"CppCompileError", "Resource temporarily unavailable"},
});

// Raised in harness/worker/interpreting.py.
constexpr std::string_view kInterpreterLimit = "InterpreterLimitError";

// A single request for this much is a size that was worked out wrongly, since eager did without it. The worker has the
// same limit: see errors.py.
constexpr std::uint64_t kAbsurdAllocation = std::uint64_t{1} << 36U;

// Frames that many unrelated errors pass through, so that the message must tell them apart.
constexpr std::array kCommonFrames = {"_ops.py"sv,
                                      "cpp_builder.py"sv,
                                      "output_code.py"sv,
                                      "autograd/graph.py"sv,
                                      "__init__.py:_check"sv,
                                      "jit/_trace.py"sv,
                                      "module.py:_call_impl"sv,
                                      "_package.py:__call__"sv,
                                      "eval_frame.py:compile_wrapper"sv,
                                      "exc.py:unimplemented"sv};

// How messages spell dtypes, beside PyTorch's own names.
constexpr std::array kScalarTypes = {"Bool"sv, "Byte"sv,   "Char"sv,         "Short"sv,         "Int"sv,
                                     "Long"sv, "Half"sv,   "Float"sv,        "Double"sv,        "float"sv,
                                     "int"sv,  "double"sv, "ComplexFloat"sv, "ComplexDouble"sv, "long"sv};

// Enough to tell messages apart, and few enough for a title.
constexpr std::size_t kGistWords = 8;

bool mentions_any(std::string_view text, std::span<const std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.contains(phrase); });
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

// Drops whatever is in quotes or brackets, where messages put names, types and shapes.
std::string without_quotations(std::string_view line) {
  std::string kept;
  int depth = 0;
  bool quoted = false;
  for (const char letter : line) {
    const bool starts_word = kept.empty() || kept.back() == ' ';
    if ("'\"`"sv.contains(letter) && (quoted || starts_word)) {
      quoted = !quoted;
    } else if (!quoted && "([{"sv.contains(letter)) {
      ++depth;
    } else if (!quoted && ")]}"sv.contains(letter)) {
      depth = std::max(depth - 1, 0);
    } else if (!quoted && depth == 0) {
      kept += letter;
    }
  }
  return kept;
}

bool is_plain_word(std::string_view word) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter == '\''; };
  return !word.empty() && std::ranges::all_of(word, is_letter) && !std::ranges::contains(kScalarTypes, word) &&
         !dtype_named(word);
}

// The first plain words of a message, or of the C++ compiler's diagnostic or the failed assertion's inside it.
std::string gist_of(std::string_view message) {
  for (const std::string_view preface : {" error: "sv, "please report a bug to PyTorch. "sv}) {
    const std::size_t at = message.find(preface);
    if (at != std::string_view::npos) message.remove_prefix(at + preface.size());
  }
  const std::string line = without_quotations(first_line(message));
  std::vector<std::string_view> words;
  for (const auto part : line | std::views::split(' ')) {
    std::string_view word(part);
    word = word.substr(0, word.find_last_not_of(".,:;!") + 1);
    if (is_plain_word(word) && words.size() < kGistWords) words.push_back(word);
  }
  return fmt::to_string(fmt::join(words, " "));
}

// The operator whose real result is unlike the one that Inductor planned for, if that is the complaint: "aten.uniform".
std::string_view mispredicted_operator(std::string_view message) {
  constexpr std::string_view kPreface = "\nError in op: torch.ops.";
  const std::size_t at = message.find(kPreface);
  if (at == std::string_view::npos) return "";
  const std::string_view overload = first_line(message.substr(at + kPreface.size()));
  return overload.substr(0, overload.rfind('.'));
}

// The function that a message of Dynamo's or of the C++ compiler's says could not be called. All such errors are alike
// otherwise.
std::string_view failed_callee(std::string_view message) {
  static constexpr std::array kPrefaces = {"fake tensors: call_function <built-in method "sv,
                                           "fake tensors: call_function <built-in function "sv,
                                           "fake tensors: call_function <function "sv,
                                           "fake tensors: call_function "sv,
                                           "fake tensors: call_method "sv,
                                           "no matching function for call to ‘"sv,
                                           "no matching function for call to '"sv};
  const std::string_view line = first_line(message);
  for (const std::string_view preface : kPrefaces) {
    const std::size_t at = line.find(preface);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = line.substr(at + preface.size());
    return rest.substr(0, rest.find_first_of(" <>("));
  }
  return "";
}

bool asks_for_absurd_size(std::string_view message) {
  constexpr std::string_view kPreface = "you tried to allocate ";
  const std::size_t at = message.find(kPreface);
  if (at == std::string_view::npos) return false;
  message.remove_prefix(at + kPreface.size());
  std::uint64_t bytes = 0;
  std::from_chars(std::to_address(message.begin()), std::to_address(message.end()), bytes);
  return bytes >= kAbsurdAllocation;
}

Verdict judge_crash(const Crashed& crash) {
  // Only the kernel's out-of-memory killer, or a person, sends SIGKILL. A library that cannot allocate aborts or exits.
  const bool gave_up = crash.cause == "SIGABRT" || crash.cause.starts_with("exit");
  if (crash.cause == "SIGKILL" || (gave_up && is_exhaustion({.message = crash.output}))) {
    return Abstain{Reason::out_of_memory};
  }
  return Divergence{.kind = Kind::crash,
                    .property = Property::finishes,
                    .eager = "finishes",
                    .compiled = fmt::format("ends with {}", crash.cause),
                    .symptom = crash.cause.substr(0, crash.cause.find(' '))};
}

}  // namespace

bool is_exhaustion(const RaisedError& error) {
  return std::ranges::any_of(kExhaustions, [&](const Exhaustion& row) {
    return error.type.ends_with(row.type) && error.message.contains(row.phrase);
  });
}

std::string symptom_of(const RaisedError& error) {
  if (const std::string_view name = mispredicted_operator(error.message); !name.empty()) {
    return fmt::format("{}: unexpected metadata from {}", error.type, name);
  }
  const std::string_view callee = failed_callee(error.message);
  const std::string calling = callee.empty() ? "" : fmt::format(" ({})", callee);
  if (!error.where.empty() && !mentions_any(error.where, kCommonFrames)) {
    return fmt::format("{} in {}{}", error.type, error.where, calling);
  }
  const std::string gist = gist_of(error.message);
  return gist.empty() ? error.type : fmt::format("{}: {}{}", error.type, gist, calling);
}

std::string describe(const RaisedError& error) {
  const std::string_view line = first_line(error.message);
  return line.empty() ? error.type : fmt::format("{}: {}", error.type, line);
}

Verdict judge_error(const RaisedError& error, const Case& subject, std::size_t step) {
  if (is_exhaustion(error) && !asks_for_absurd_size(error.message)) return Abstain{Reason::out_of_memory};
  // On the CPU some lowerings keep a C++ template beside Triton kernels, a mixture that no GPU gets.
  const bool is_mixed = asks_for_triton(subject.options) && error.where.starts_with("_inductor/codegen/cpp");
  if (error.type == kInterpreterLimit || is_mixed) return Abstain{Reason::not_interpreted};
  if (is_refusal(error, subject, step)) return Abstain{Reason::refused};
  return Divergence{.kind = Kind::exception,
                    .property = Property::raises,
                    .eager = std::string(kNoError),
                    .compiled = describe(error),
                    .symptom = symptom_of(error)};
}

Verdict judge_early_end(const Ending& ending, const Case& subject, std::size_t step) {
  return std::visit(Overloaded{[&](const RaisedError& error) { return judge_error(error, subject, step); },
                               [](const Crashed& crash) { return judge_crash(crash); },
                               [](const TimedOut&) -> Verdict {
                                 return Divergence{.kind = Kind::hang,
                                                   .property = Property::finishes,
                                                   .eager = "finishes",
                                                   .compiled = "does not finish",
                                                   .symptom = "timeout"};
                               },
                               [](const OutOfMemory&) -> Verdict { return Abstain{Reason::out_of_memory}; },
                               [](const auto&) -> Verdict { return Abstain{Reason::not_run}; }},
                    ending);
}

}  // namespace stalemate
