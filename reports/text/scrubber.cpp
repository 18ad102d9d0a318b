#include "reports/text/scrubber.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <ranges>
#include <regex>
#include <system_error>
#include <utility>

#include <pwd.h>
#include <unistd.h>

#include "harness/os/folders.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// A user or host with one of these names gives nobody away, and replacing it would garble every report.
constexpr auto kCommonNames = std::to_array<std::string_view>(
    {"", "root", "localhost", "torch", "pytorch", "python", "dynamo", "inductor", "eager", "tensor", "cpu", "cuda"});

// What a reproducer has just before the path of a user's file, and before that of the working folder. These paths may
// lie anywhere, unlike those in its other strings.
constexpr auto kBeforeFile = std::to_array<std::string_view>({"find_file(", "os.path.dirname("});
constexpr auto kBeforeFolder = std::to_array<std::string_view>({" folder=", "os.chdir(", "os.path.isdir("});

// Longer than any path that a person would use.
constexpr std::size_t kLongestPath = 400;

// Several times what glibc suggests for one entry of the password database.
constexpr std::size_t kAccountBytes = 4096;

bool ends_path(char letter) {
  return static_cast<unsigned char>(letter) <= ' ' || std::string_view("\"'`<>()[]{},;:|\\").contains(letter);
}

// A compiler's coloured messages put an escape sequence just before a path.
bool ends_in_colour_code(std::string_view text) {
  const std::size_t start = text.find_last_not_of("[0123456789;mK");
  return start != kNowhere && text[start] == '\x1b';
}

// True of the slash in "-I/usr/include" and "in /tmp/a", and false of those in "ir/graph.py", "s0//2", "(a)/b", "</b>"
// and "https://pytorch.org".
bool starts_path(std::string_view text, std::size_t at) {
  if (text[at] != '/' || at + 1 == text.size()) return false;
  const std::string_view before = text.substr(0, at);
  if (before.ends_with("file:") || before.ends_with("\\n") || before.ends_with("\\t")) return true;
  if (ends_path(text[at + 1]) || text[at + 1] == '/') return false;
  if (before.empty() || ends_in_colour_code(before)) return true;
  if (!is_alphanumeric(before.back())) return !std::string_view("/)]_<").contains(before.back());
  const std::size_t option = before.find_last_not_of("ILBabcdefghijklmnopqrstuvwxyz");
  return option != kNowhere && before[option] == '-' && (option == 0 || ends_path(before[option - 1]));
}

std::size_t end_of_word(std::string_view text, std::size_t at) {
  while (at < text.size() && !ends_path(text[at])) ++at;
  return at;
}

// The end of the longest path from `start` that exists here, or `start`. The file itself may have gone already.
std::size_t end_of_existing_path(std::string_view text, std::size_t start) {
  const std::size_t last = std::min({text.find('\n', start), text.size(), start + kLongestPath});
  for (std::size_t end = last; end > start; --end) {
    const bool is_boundary = end == last || ends_path(text[end]) || text[end] == '/' || text[end] == '.';
    if (is_boundary && is_there(text.substr(start, end - start))) return end;
  }
  return start;
}

// Where a folder's name that has a space at `at` ends, as in "/data/Acme Secret Project/a.py", or else `at`.
std::size_t end_of_spaced_name(std::string_view text, std::size_t at) {
  static const std::regex kRest(R"(^( +[^\s/"'`<>:;|-][^\s/"'`<>:;|]*| +-(?= )){1,5}/)");
  std::match_results<std::string_view::const_iterator> match;
  const std::string_view rest = text.substr(at, kLongestPath);
  if (!std::regex_search(rest.begin(), rest.end(), match, kRest)) return at;
  // These begin the paths inside PyTorch that messages name.
  return match.str(1).ends_with(" torch") || match.str(1).starts_with(" _") ? at : at + match.length();
}

// A path may hold spaces if it fills a pair of quotes, exists here, or is soon followed by another slash.
std::size_t end_of_path(std::string_view text, std::size_t start, std::size_t known_length) {
  if (start > 0 && (text[start - 1] == '"' || text[start - 1] == '\'')) {
    const std::size_t close = text.find(text[start - 1], start + known_length);
    if (close < text.find('\n', start)) return close;
  }
  std::size_t end = end_of_word(text, std::max(start + known_length, end_of_existing_path(text, start)));
  const auto has_extension = [&] { return text.substr(0, end).find('.', text.rfind('/', end - 1) + 2) != kNowhere; };
  while (!has_extension() && end_of_spaced_name(text, end) > end)
    end = end_of_word(text, end_of_spaced_name(text, end));
  return text[end - 1] == '.' ? end - 1 : end;
}

// PyTorch quotes a line of source in a graph's listing, and before its place in a comment. Such a place is a path that
// has lost its first characters, as in "n > 4  # if x.size(0) > 4:  # ome/ada/a.py:3 in f".
std::string without_quoted_source(std::string_view line) {
  if (line.contains("File: ")) line = line.substr(0, line.find(", code: "));
  constexpr std::string_view kComment = " # ";
  const std::size_t comment = line.rfind(kComment);
  const std::size_t extension = line.find(".py:", comment);
  if (extension == kNowhere) return std::string(line);
  const std::size_t name = std::max(line.rfind('/', extension) + 1, comment + kComment.size());
  constexpr std::string_view kCause = "Caused by:";
  const std::size_t source = line.contains(kCause) ? line.find(kCause) + kCause.size() : line.find(kComment);
  return std::string(line.substr(0, std::min(source, comment))).append(kComment).append(line.substr(name));
}

// A traceback quotes any number of lines after its first place, so the text ends there.
std::string without_source_lines(std::string_view text) {
  const std::size_t traceback = text.find("\", line ", text.find("File \""));
  std::string kept;
  for (const auto line : text.substr(0, text.find('\n', traceback)) | std::views::split('\n')) {
    kept += without_quoted_source(std::string_view(line)) + '\n';
  }
  return kept.substr(0, kept.size() - 1);
}

std::string_view public_part(std::string_view path) {
  constexpr std::string_view packages = "-packages/";  // Either site-packages or dist-packages.
  if (const std::size_t at = path.rfind(packages); at != kNowhere && !path.contains(" /")) {
    return path.substr(at + packages.size());
  }
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find('.', 1) == kNowhere ? "<path>" : name;
}

void replace_word(std::string& text, std::string_view word, std::string_view placeholder) {
  for (std::size_t at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
    const char before = at == 0 ? ' ' : text[at - 1];
    const char after = text[at + word.size()];
    const bool is_placeholder = before == '<' && after == '>' && (word == "user" || word == "host" || word == "path");
    if (!is_alphanumeric(before) && !is_alphanumeric(after) && !is_placeholder) {
      text.replace(at, word.size(), placeholder);
    }
  }
}

// The length of the comment or string with which `code` starts.
std::size_t literal_length(std::string_view code) {
  if (code.front() == '#') return std::min(code.find('\n'), code.size());
  const std::string_view quote = code.substr(0, code.starts_with(R"(""")") || code.starts_with("'''") ? 3 : 1);
  for (std::size_t at = quote.size(); at < code.size(); at += code[at] == '\\' ? 2 : 1) {
    if (code.substr(at).starts_with(quote)) return at + quote.size();
  }
  return code.size();
}

void add_variable(std::vector<std::string>& values, const char* variable) {
  if (const char* value = std::getenv(variable)) values.emplace_back(value);
}

// The longest first, so that "node1.example.org" goes before "node1" can split it.
void keep_telling_names(std::vector<std::string>& names) {
  std::erase_if(names, [](const std::string& name) { return std::ranges::contains(kCommonNames, name); });
  std::ranges::sort(names, std::greater(), &std::string::size);
}

}  // namespace

Identity local_identity() {
  Identity identity;
  for (const char* variable : {"USER", "LOGNAME", "SUDO_USER"}) add_variable(identity.users, variable);
  passwd account{};
  passwd* found = nullptr;
  std::array<char, kAccountBytes> strings{};
  if (getpwuid_r(geteuid(), &account, strings.data(), strings.size(), &found) == 0 && found != nullptr) {
    identity.users.emplace_back(account.pw_name);
  }

  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), name.size() - 1) == 0) {
    const std::string host = name.data();
    identity.hosts = {host, host.substr(0, host.find('.'))};
  }

  for (const char* variable : {"HOME", "STALEMATE_CACHE", "XDG_CACHE_HOME", "TMPDIR"}) {
    add_variable(identity.folders, variable);
  }
  std::error_code ignored;
  identity.folders.push_back(std::filesystem::current_path(ignored).string());
  return identity;
}

Scrubber::Scrubber(Identity identity) : identity_(std::move(identity)) {
  keep_telling_names(identity_.users);
  keep_telling_names(identity_.hosts);
  for (std::string& folder : identity_.folders) folder.erase(folder.find_last_not_of('/') + 1);
  std::erase_if(identity_.folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  std::ranges::sort(identity_.folders, std::greater(), &std::string::size);
}

std::string Scrubber::text(std::string_view text) const {
  return printable(without_names(without_paths(without_source_lines(text), Paths::all)));
}

std::string Scrubber::python(std::string_view code) const {
  std::string scrubbed;
  for (std::size_t start = code.find_first_of("#\"'"); start != kNowhere; start = code.find_first_of("#\"'")) {
    const std::string_view literal = code.substr(start, literal_length(code.substr(start)));
    scrubbed += code.substr(0, start);
    // A long call may be broken before either path.
    const std::string_view before = std::string_view(scrubbed).substr(0, scrubbed.find_last_not_of(" \n") + 1);
    const auto is_before = [before](std::string_view words) { return before.ends_with(words); };
    if (std::ranges::any_of(kBeforeFile, is_before)) {
      scrubbed += without_names(literal.contains('/') ? '"' + std::string(literal.substr(literal.rfind('/') + 1))
                                                      : std::string(literal));
    } else if (std::ranges::any_of(kBeforeFolder, is_before)) {
      scrubbed += R"(".")";
    } else if (literal.starts_with("'''") && (scrubbed.ends_with("\nSOURCE = ") || scrubbed.ends_with("\nexec("))) {
      // A stored reproducer may be from a time when they held the user's files.
      scrubbed += "'''(The text of the user's file is left out.)'''";
    } else if (scrubbed.ends_with('f') && !literal.starts_with('#')) {
      scrubbed += format_string(literal);
    } else {
      scrubbed += python_text(literal);
    }
    code.remove_prefix(start + literal.size());
  }
  return scrubbed.append(code);
}

Finding Scrubber::finding(Finding finding) const {
  const auto scrub = [this](auto&... fields) { ((fields = text(fields)), ...); };
  // Only a loud finding's signature quotes the target. The others must stay as they are, to be recognised on resuming.
  if (finding.severity == Severity::loud) scrub(finding.signature);
  scrub(finding.culprit, finding.divergence.eager, finding.divergence.compiled, finding.divergence.symptom);
  scrub(finding.environment, finding.line, finding.last_good, finding.first_bad, finding.first_fixed);
  finding.target = target(std::move(finding.target));
  for (Trial& trial : finding.trials) scrub(trial.result);
  for (std::string& kernel : finding.kernels) kernel = python(kernel);
  for (std::string& fact : finding.evidence) scrub(fact);
  for (std::string& file : finding.imports) scrub(file);
  finding.workaround = python(finding.workaround);
  return finding;
}

TargetInfo Scrubber::target(TargetInfo info) const {
  for (std::string* field : {&info.compiler, &info.no_coverage, &info.no_fast_executor}) *field = text(*field);
  for (std::string& value : info.settings | std::views::values) value = text(value);
  for (std::string& reason : info.missing_paths | std::views::values) reason = text(reason);
  return info;
}

std::string Scrubber::python_text(std::string_view text) const {
  return without_names(without_paths(text, Paths::own));
}

// What stands between the braces of an f-string is code, so names stay there. A path there is in a string of its own.
std::string Scrubber::format_string(std::string_view literal) const {
  std::string scrubbed;
  for (std::size_t open = literal.find('{'); literal.find('}', open) != kNowhere; open = literal.find('{')) {
    const std::size_t end = literal.find('}', open) + 1;
    scrubbed += python_text(literal.substr(0, open));
    scrubbed += without_paths(literal.substr(open, end - open), Paths::own);
    literal.remove_prefix(end);
  }
  return scrubbed + python_text(literal);
}

std::size_t Scrubber::own_folder_length(std::string_view path) const {
  for (const std::string& folder : identity_.folders) {
    if (path.starts_with(folder) && (path.size() == folder.size() || !is_alphanumeric(path[folder.size()]))) {
      return folder.size();
    }
  }
  return 0;
}

std::string Scrubber::without_paths(std::string_view text, Paths which) const {
  std::string scrubbed;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t own = own_folder_length(text.substr(at));
    if (!starts_path(text, at) || (which == Paths::own && own == 0)) {
      scrubbed += text[at++];
      continue;
    }
    const std::size_t end = end_of_path(text, at, own);
    scrubbed += end - at <= own ? "<path>" : public_part(text.substr(at, end - at));
    at = end;
  }
  return scrubbed;
}

std::string Scrubber::without_names(std::string text) const {
  for (const std::string& host : identity_.hosts) replace_word(text, host, "<host>");
  for (const std::string& user : identity_.users) replace_word(text, user, "<user>");
  return text;
}

}  // namespace stalemate
