#include "corpus/storage/codec.hpp"

#include <algorithm>
#include <bit>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/ir/form.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/format_1.hpp"
#include "corpus/storage/json.hpp"
#include "corpus/validation/validation.hpp"

namespace stalemate {
namespace {

// A generated case takes some tens of kilobytes.
constexpr std::size_t kMaxCaseBytes = std::size_t{8} << 20U;
// Each nested block takes three levels, so this leaves room for the deepest program that is well-formed.
constexpr std::size_t kMaxJsonDepth = 80;
// No struct has a tenth as many fields, and the time to read an object grows with the square of their number.
constexpr std::size_t kMaxJsonMembers = 100;
constexpr std::size_t kLineWidth = 120;
constexpr std::size_t kIndent = 2;

std::string scalar_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string label_of(const Json& parent, const std::string& key) {
  return parent.is_object() ? scalar_text(key) + ": " : "";
}

std::string on_one_line(const Json& json) {
  if (!json.is_structured()) return scalar_text(json);
  std::string members;
  for (const auto& [key, member] : json.items()) {
    members += (members.empty() ? "" : ", ") + label_of(json, key) + on_one_line(member);
  }
  return json.is_object() ? "{" + members + "}" : "[" + members + "]";
}

std::size_t column_of(const std::string& text) { return text.size() - (text.rfind('\n') + 1); }

// Appends `json`, broken over lines only where it does not fit on the current one. Scalars in a list share lines.
void lay_out(const Json& json, std::size_t indent, std::string& text) {
  const auto fits = [&](const std::string& piece) { return column_of(text) + piece.size() + 2 <= kLineWidth; };
  if (const std::string line = on_one_line(json); !json.is_structured() || json.empty() || fits(line)) {
    text += line;
    return;
  }
  if (json.is_object() && json.size() == 1) {
    text += "{" + label_of(json, json.begin().key());
    lay_out(json.front(), indent, text);
    text += "}";
    return;
  }
  const bool packed = json.is_array() && std::ranges::none_of(json, &Json::is_structured);
  text += json.is_object() ? "{" : "[";
  bool first = true;
  for (const auto& [key, member] : json.items()) {
    if (!first) text += ",";
    const bool same_line = packed && !first && fits(scalar_text(member));
    text += same_line ? " " : "\n" + std::string(indent + kIndent, ' ');
    text += label_of(json, key);
    lay_out(member, indent + kIndent, text);
    first = false;
  }
  text += "\n" + std::string(indent, ' ') + (json.is_object() ? "}" : "]");
}

[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, std::string_view cause) {
  const std::string_view before = text.substr(0, offset);
  throw InputError(fmt::format("at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                               before.size() - (before.rfind('\n') + 1) + 1, cause));
}

// The offset of the quote that closes the string which opens at `start`, or else the end of the text.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  std::size_t offset = start + 1;
  while (offset < text.size() && text[offset] != '"') offset += text[offset] == '\\' ? 2 : 1;
  return std::min(offset, text.size());
}

// Runs before the parser, so that no tree is built that would be slow to read or too deep to walk. The parser would
// also let the second of two equal keys silently replace the first.
void check_outline(std::string_view text) {
  if (const auto zero = text.find('\0'); zero != std::string_view::npos) {
    refuse_at(text, zero, "a zero byte; a case is UTF-8 text");
  }
  std::vector<std::vector<std::string_view>> keys;  // For each bracket that is open.
  std::string_view last_string;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    const char letter = text[offset];
    if (letter == '"') {
      const std::size_t start = std::exchange(offset, end_of_string(text, offset));
      last_string = text.substr(start + 1, offset - start - 1);
    } else if (letter == '{' || letter == '[') {
      keys.emplace_back();
      if (keys.size() > kMaxJsonDepth) refuse_at(text, offset, fmt::format("nested over {} deep", kMaxJsonDepth));
    } else if (!keys.empty() && (letter == '}' || letter == ']')) {
      keys.pop_back();
    } else if (!keys.empty() && letter == ':' && !last_string.empty()) {
      if (std::ranges::contains(keys.back(), last_string)) {
        refuse_at(text, offset, fmt::format("the key {:.60?} is given twice", last_string));
      }
      keys.back().push_back(std::exchange(last_string, {}));
      if (keys.back().size() > kMaxJsonMembers) {
        refuse_at(text, offset, fmt::format("an object with over {} members", kMaxJsonMembers));
      }
    }
  }
}

// The parser's message without its code and position, and without the text that it quotes, which may be huge.
std::string_view cause_of(const Json::exception& error) {
  constexpr std::size_t kMaxLength = 120;
  std::string_view message = error.what();
  for (const std::string_view lead : {"] ", " - "}) {
    if (const auto found = message.find(lead); found != std::string_view::npos) {
      message.remove_prefix(found + lead.size());
    }
  }
  return message.substr(0, std::min(message.find("; last read"), kMaxLength));
}

Json parse_json(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) throw InputError("it is empty");
  check_outline(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) refuse_at(text, text.size(), "the text ends too soon; was it cut short?");
    refuse_at(text, error.byte - 1, fmt::format("not JSON: {}", cause_of(error)));
  } catch (const Json::exception& error) {
    throw InputError(std::string(cause_of(error)));
  }
}

void check_size(std::uintmax_t bytes) {
  if (bytes > kMaxCaseBytes) {
    throw InputError(fmt::format("its {} bytes are over the limit of {} for a case", bytes, kMaxCaseBytes));
  }
}

std::int64_t format_of(const Json& json) {
  if (!json.is_object() || !json.contains("format")) throw InputError("not a case: it has no \"format\" field");
  const auto format = from_json<std::int64_t>(json["format"], "format");
  if (format > kCaseFormat) {
    throw InputError(
        fmt::format("at format: {} is newer than {}, which this Stalemate reads; update it", format, kCaseFormat));
  }
  if (format < 1) throw InputError(fmt::format("at format: there is no format {}", format));
  return format;
}

// Folds every field of a value, with the lengths and the choices that delimit them, into 64 bits.
class Hasher {
 public:
  template <class T>
  void add(const T& value) {
    using json_detail::is_a;
    if constexpr (std::is_same_v<T, double>) {
      // A file does not keep the sign or payload of a NaN.
      mix(std::bit_cast<std::uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value));
    } else if constexpr (std::is_same_v<T, char>) {
      mix(static_cast<unsigned char>(value));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      mix(static_cast<std::uint64_t>(value));
    } else if constexpr (is_a<T, std::optional>) {
      add(value.has_value());
      if (value) add(*value);
    } else if constexpr (is_a<T, std::pair>) {
      add(value.first);
      add(value.second);
    } else if constexpr (std::ranges::sized_range<T>) {
      mix(value.size());
      for (const auto& element : value) add(element);
    } else if constexpr (is_a<T, std::variant>) {
      mix(value.index());
      std::visit([&](const auto& alternative) { add(alternative); }, value);
    } else {
      boost::pfr::for_each_field(value, [&](const auto& field) { add(field); });
    }
  }

  // The op fixes the numbers of results and blocks. Folding them in would rename the progress of every conformance run.
  void add(const Statement& statement) {
    add(form_of(statement));
    for (const Name& result : statement.results) add(result);
    add(statement.op);
    add(statement.operands);
    for (const Block& block : statement.blocks) add(block);
    add(statement.spelling);
    if (form_of(statement) != Form::direct) return;
    add(statement.results.size());
    add(statement.keywords);
    add(statement.draws);
  }

  // The fields that format 1 lacks are left out while they are empty, for the same reason.
  void add(const CompileOptions& options) {
    const auto& [path, backend, dynamic, fullgraph, settings, strict, reloaded, decomposed, mode, inductor] = options;
    add_all(path, backend, dynamic, fullgraph, settings, strict, reloaded);
    if (decomposed) add(decomposed);
    if (!mode.empty() || !inductor.empty()) add_all(mode, inductor);
  }

  void add(const UserModel& model) {
    const auto& [file, name, dtype, is_module, capturable, traceable, is_script, optimizer, left_out] = model;
    add_all(file, name, dtype, is_module, capturable, traceable);
    if (is_script || !optimizer.empty() || !left_out.empty()) add_all(is_script, optimizer, left_out);
  }

  void add(const Expectation& expectation) {
    const auto& [since, until, diverges, seen, device] = expectation;
    add_all(since, until, diverges, seen);
    if (!device.empty()) add(device);
  }

  void add(const Layer& layer) {
    const auto& [type, size, operands, keywords] = layer;
    add_all(type, size);
    if (!operands.empty()) add_all(operands, keywords);
  }

  void add(const Program& program) {
    const auto& [slots, helpers, main, model, setup] = program;
    add_all(slots, helpers, main, model);
    if (!setup.empty()) add(setup);
  }

  [[nodiscard]] std::uint64_t digest() const { return state_; }

 private:
  void add_all(const auto&... fields) { (add(fields), ...); }

  // The constants are SplitMix64's, with which each bit of the word reaches each bit of the state.
  void mix(std::uint64_t word) {
    state_ = (state_ ^ word) + 0x9E3779B97F4A7C15U;
    state_ = (state_ ^ (state_ >> 30U)) * 0xBF58476D1CE4E5B9U;
    state_ = (state_ ^ (state_ >> 27U)) * 0x94D049BB133111EBU;
    state_ ^= state_ >> 31U;
  }

  std::uint64_t state_ = 0;
};

template <class Action>
auto naming_file(const std::filesystem::path& file, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace

std::string print_case(const Case& subject) {
  Json json = {{"format", kCaseFormat}, {"origin", to_json(subject.origin)}};
  json.update(to_json(subject, Defaults::omit));
  std::string text;
  lay_out(json, 0, text);
  return text + "\n";
}

Case parse_case(std::string_view text) {
  check_size(text.size());
  Json json = parse_json(text);
  if (format_of(json) == 1) migrate_format_1(json);
  json.erase("format");
  auto subject = from_json<Case>(json);
  if (const auto flaw = find_flaw(subject)) throw InputError(*flaw);
  return subject;
}

Case load_case(const std::filesystem::path& file) {
  std::error_code unknown;
  if (const auto bytes = std::filesystem::file_size(file, unknown); !unknown) {
    naming_file(file, [&] { check_size(bytes); });
  } else if (std::filesystem::is_other(file, unknown)) {
    throw InputError(fmt::format("{}: not a regular file", file.string()));
  }
  const std::string text = read_file(file);
  return naming_file(file, [&] { return parse_case(text); });
}

std::uint64_t fingerprint(const Case& subject) {
  Hasher hasher;
  hasher.add(subject);
  return hasher.digest();
}

}  // namespace stalemate
