#include "corpus/python/row.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <stdexcept>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/storage/embedded.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kIndentation = "    ";

template <class Value>
Value known(std::optional<Value> found, std::string_view word) {
  if (!found) throw std::logic_error(fmt::format("a row of Python has the unknown word {:?}", word));
  return *found;
}

std::string_view take_while(std::string_view& text, bool (*holds)(unsigned char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, holds));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view take_word(std::string_view& text) {
  return take_while(text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

// The alternatives of "(a|b)", which may hold parentheses of their own.
std::vector<std::string> take_choices(std::string_view& text) {
  std::vector<std::string> choices(1);
  text.remove_prefix(1);
  for (int depth = 0; text.at(0) != ')' || depth > 0; text.remove_prefix(1)) {
    depth += static_cast<int>(text.front() == '(') - static_cast<int>(text.front() == ')');
    if (text.front() == '|' && depth == 0) {
      choices.emplace_back();
    } else {
      choices.back() += text.front();
    }
  }
  text.remove_prefix(1);
  return choices;
}

// Reads what follows a sign, and adds the hole if it is a new one.
RowPiece take_hole(PythonRow& row, char sign, std::string_view& text) {
  const auto kind = sign == '?' ? RowPiece::Kind::result : RowPiece::Kind::operand;
  if (std::isdigit(static_cast<unsigned char>(text.front())) != 0)
    return {.kind = kind, .index = std::stoul(std::string(take_word(text)))};
  if (sign == '?') {
    const bool local = text.starts_with('?');
    text.remove_prefix(local ? 1 : 0);
    const std::string_view word = take_word(text);
    row.results.push_back({.sort = known(sort_named(word), word), .local = local});
    return {.kind = kind, .index = row.results.size() - 1};
  }
  if (text.starts_with('(')) {
    row.operands.push_back({.choices = take_choices(text)});
  } else if (const std::string_view word = take_word(text); sign == '&') {
    row.operands.push_back({.accepted = {known(sort_named(word), word)}, .assigned = true});
  } else {
    row.operands.push_back({.accepted = known(sorts_accepted_as(word), word)});
  }
  return {.kind = kind, .index = row.operands.size() - 1};
}

void add_text(PythonRow& row, std::string_view text) {
  if (row.pieces.empty() || row.pieces.back().kind != RowPiece::Kind::text) row.pieces.emplace_back();
  row.pieces.back().text += text;
}

void add_line(PythonRow& row, std::string_view line) {
  add_text(row, take_while(line, [](unsigned char letter) { return letter == ' '; }));
  const auto block = magic_enum::enum_cast<BlockKind>(line, magic_enum::case_insensitive);
  if (block && std::isupper(static_cast<unsigned char>(line.front())) != 0) {
    row.pieces.push_back({.kind = RowPiece::Kind::block, .index = row.blocks.size()});
    row.blocks.push_back(*block);
    line = "";
  }
  while (!line.empty()) {
    const char letter = line.front();
    line.remove_prefix(1);
    const bool assigns = letter == '&' && !line.empty() && std::islower(static_cast<unsigned char>(line.front())) != 0;
    if (letter == '$' || letter == '?' || assigns) {
      row.pieces.push_back(take_hole(row, letter, line));
    } else {
      add_text(row, {&letter, 1});
    }
  }
  add_text(row, "\n");
}

// A heading, and the lines of Python that go with it.
void add_rows(std::vector<PythonRow>& rows, std::string_view family, std::string_view heading, std::string python) {
  const std::size_t end_of_words = heading.find_first_of("{:");
  const bool has_variants = heading.at(end_of_words) == '{';
  const std::size_t colon = has_variants ? heading.find("}:") + 1 : end_of_words;
  python.insert(0, boost::trim_copy(std::string(heading.substr(colon + 1))));
  const std::string_view variants = has_variants ? heading.substr(end_of_words + 1, colon - end_of_words - 2) : " ";
  for (const auto part : std::views::split(variants, ';')) {
    const std::string variant = boost::trim_copy(std::string(std::from_range, part));
    const std::size_t divide = variant.find(':');
    const auto expanded = [&](std::string text) {
      boost::replace_all(text, "#1", variant.substr(0, divide));
      return boost::replace_all_copy(text, "#2", variant.substr(divide + 1));
    };
    PythonRow& row = rows.emplace_back(PythonRow{.family = std::string(family)});
    for (const auto each : std::views::split(heading.substr(0, end_of_words), ' ')) {
      const std::string_view word(each);
      if (row.name.empty()) {
        row.name = expanded(fmt::format("{}{}", kPythonPrefix, word));
      } else if (!word.empty()) {
        row.flags.push_back(known(magic_enum::enum_cast<RowFlag>(word), word));
      }
    }
    for (const auto line : std::views::split(expanded(python), '\n')) {
      if (!line.empty()) add_line(row, std::string_view(line));
    }
  }
}

std::vector<PythonRow> read_rows() {
  std::vector<PythonRow> rows;
  for (const EmbeddedFile& file : python_row_files()) {
    const auto lines = std::views::split(file.text, '\n') |
                       std::views::transform([](auto line) { return std::string_view(line); }) |
                       std::ranges::to<std::vector>();
    std::string_view family;
    for (auto line = lines.begin(); line != lines.end();) {
      if (line->starts_with('[')) family = line->substr(1, line->size() - 2);
      std::string heading(*line++);
      for (bool is_open = heading.ends_with('{'); is_open; is_open = !heading.ends_with("}:")) heading += *line++;
      if (heading.empty() || heading.starts_with("# ") || heading.starts_with('[')) continue;
      std::string python;
      for (; line != lines.end() && line->starts_with(kIndentation); ++line)
        python += fmt::format("\n{}", line->substr(kIndentation.size()));
      add_rows(rows, family, heading, std::move(python));
    }
  }
  return rows;
}

}  // namespace

bool PythonRow::is(RowFlag flag) const { return std::ranges::contains(flags, flag); }

std::vector<ResultHole> PythonRow::results_when(Spelling spelling) const {
  std::vector<ResultHole> holes = results;
  if (spelling == Spelling::guarded && std::ranges::all_of(holes, &ResultHole::local)) holes.emplace_back();
  return holes;
}

std::span<const PythonRow> all_python_rows() {
  static const std::vector<PythonRow> rows = read_rows();
  return rows;
}

const PythonRow* find_python_row(std::string_view name) {
  if (!name.starts_with(kPythonPrefix)) return nullptr;
  static const auto by_name = [] {
    std::map<std::string_view, const PythonRow*> rows;
    for (const PythonRow& row : all_python_rows()) {
      if (!rows.emplace(row.name, &row).second) throw std::logic_error(fmt::format("two rows are called {}", row.name));
    }
    return rows;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const PythonRow* basic_row(Sort sort) {
  const auto found = std::ranges::find_if(all_python_rows(), [&](const PythonRow& row) {
    return row.is(RowFlag::basic) && row.results.front().sort == sort;
  });
  return found == all_python_rows().end() ? nullptr : &*found;
}

Enclosure Enclosure::inside(BlockKind kind) const {
  Enclosure inner = *this;
  if (kind >= BlockKind::function) inner = {.compiled = compiled};
  inner.nested = true;
  inner.in_class = kind == BlockKind::members;
  inner.in_loop |= kind == BlockKind::loop;
  inner.in_function |= kind == BlockKind::function || kind == BlockKind::generator;
  inner.in_generator = kind == BlockKind::generator || (inner.in_generator && kind != BlockKind::cleanup);
  return inner;
}

bool Enclosure::admits(const PythonRow& row) const {
  return row.is(RowFlag::member) == in_class && (!row.is(RowFlag::outside) || (!compiled && !nested)) &&
         (in_loop || !row.is(RowFlag::in_loop)) && (in_function || !row.is(RowFlag::in_function)) &&
         (in_generator || !row.is(RowFlag::in_generator));
}

}  // namespace stalemate
