#include "fuzz/cli/spelling.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <regex>

#include <boost/algorithm/string/case_conv.hpp>

namespace stalemate {

std::optional<double> parse_duration(std::string_view text) {
  // Each group holds an amount of the unit at the same place in kSeconds.
  constexpr std::array<double, 4> kSeconds = {86400, 3600, 60, 1};
  static const std::string amount = R"((\d+\.?\d*|\.\d+)\s*)";
  static const std::regex in_words(R"(\s*(?:)" + amount + R"(d(?:ays?)?\s*)?(?:)" + amount +
                                       R"(h(?:ours?|rs?)?\s*)?(?:)" + amount + R"(m(?:inutes?|ins?)?\s*)?(?:)" +
                                       amount + R"(s(?:econds?|ecs?)?\s*)?)",
                                   std::regex::icase);
  static const std::regex like_slurm(R"((?:(\d+)-)?(\d+):(\d\d):(\d\d))");
  std::string words(text);
  if (words.find_first_not_of("0123456789.") == std::string::npos) words += 's';
  std::smatch match;
  if (!std::regex_match(words, match, in_words) && !std::regex_match(words, match, like_slurm)) return std::nullopt;
  double seconds = 0;
  for (std::size_t unit = 0; unit < kSeconds.size(); ++unit)
    seconds += kSeconds.at(unit) * std::strtod(match.str(unit + 1).c_str(), nullptr);
  return seconds > 0 && std::isfinite(seconds) ? std::optional(seconds) : std::nullopt;
}

std::vector<std::string> split_list(const std::string& text) {
  static const std::regex name(R"([^,\s]+)");
  return {std::sregex_token_iterator(text.begin(), text.end(), name), std::sregex_token_iterator()};
}

std::string plain_dtype(const std::string& word) {
  static const std::map<std::string, std::string> aliases = {
      {"half", "float16"}, {"float", "float32"},    {"double", "float64"},     {"short", "int16"},  {"int", "int32"},
      {"long", "int64"},   {"cfloat", "complex64"}, {"cdouble", "complex128"}, {"bf16", "bfloat16"}};
  const std::string name = std::regex_replace(boost::to_lower_copy(word), std::regex(R"(^torch\.)"), "");
  return aliases.contains(name) ? aliases.at(name) : std::regex_replace(name, std::regex(R"(^fp?(?=\d))"), "float");
}

std::string plain_version(const std::string& word) {
  return std::regex_replace(word, std::regex(R"(^\s*v?|(\+cpu|\.[*x])?\s*$)"), "");
}

}  // namespace stalemate
