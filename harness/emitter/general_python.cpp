#include "harness/emitter/general_python.hpp"

#include <cctype>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/python/python_walk.hpp"
#include "harness/emitter/literals.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// What one function binds and assigns, without the functions and classes that it defines.
void collect_names(const Block& block, std::set<Name>& bound, std::set<Name>& assigned) {
  for (const Statement& statement : block) {
    const PythonRow* row = find_python_row(statement.op);
    bound.insert_range(statement.results);
    for (std::size_t index = 0; row != nullptr && index < row->operands.size(); ++index) {
      if (row->operands[index].assigned) assigned.insert(std::get<Ref>(statement.operands[index]).name);
    }
    for (const auto& [index, inner] : std::views::enumerate(statement.blocks)) {
      if (row == nullptr || row->blocks[index] < BlockKind::function) collect_names(inner, bound, assigned);
    }
  }
}

}  // namespace

PythonWriter::PythonWriter(const Program& program, std::function<std::string(const Operand&)> spell)
    : spell_(std::move(spell)) {
  globals_.insert_range(setup_variables(program) | std::views::filter(is_global_name));
  constexpr Sorts kClasses = {Sort::own_class, Sort::record_type, Sort::enumeration};
  for (const Statement& statement : program.setup) {
    for (const auto& [name, hole] : std::views::zip(statement.results, find_python_row(statement.op)->results)) {
      if (kClasses.contains(hole.sort)) classes_.insert(name);
    }
  }
}

std::string PythonWriter::name(const Name& name) const {
  return classes_.contains(name) ? static_cast<char>(std::toupper(name.front())) + name.substr(1) : name;
}

std::string PythonWriter::declarations(const Block& body, const std::vector<Name>& parameters) const {
  std::set<Name> bound(parameters.begin(), parameters.end());
  std::set<Name> assigned;
  collect_names(body, bound, assigned);
  std::string text;
  for (const Name& each : assigned) {
    if (!bound.contains(each))
      text += fmt::format("{} {}\n", globals_.contains(each) ? "global" : "nonlocal", name(each));
  }
  return text;
}

std::string PythonWriter::block(const Block& block) const {
  std::string text;
  for (const Statement& each : block) text += statement(each);
  return text;
}

std::string PythonWriter::statement(const Statement& statement) const {
  if (statement.spelling != Spelling::guarded) return unguarded(statement);
  const auto results = lasting_results(statement) | std::views::transform([&](const Name& each) { return name(each); });
  Source out;
  if (statement.results.size() > find_python_row(statement.op)->results.size())
    out.add(fmt::format("{} = None", statement.results.back()));
  out.block("try", [&] { out.add(unguarded(statement)); });
  out.block("except Exception as error",
            [&] { out.add(fmt::format("{} = type(error).__name__", fmt::join(results, " = "))); });
  return out.text();
}

std::string PythonWriter::unguarded(const Statement& statement) const {
  const PythonRow& row = *find_python_row(statement.op);
  std::string text;
  for (const auto& [place, piece] : std::views::enumerate(row.pieces)) {
    switch (piece.kind) {
      case RowPiece::Kind::text:
        text += piece.text;
        break;
      case RowPiece::Kind::result:
        text += name(statement.results[piece.index]);
        break;
      case RowPiece::Kind::operand: {
        const Operand& operand = statement.operands[piece.index];
        const auto* ref = std::get_if<Ref>(&operand);
        if (!row.operands[piece.index].choices.empty()) {
          text += std::get<Word>(operand).text;
        } else if (ref != nullptr && classes_.contains(ref->name)) {
          text += name(ref->name);
        } else {
          text += as_operand(spell_(operand), row.pieces[place + 1].text);
        }
        break;
      }
      case RowPiece::Kind::block: {
        const Block& body = statement.blocks[piece.index];
        const BlockKind kind = row.blocks[piece.index];
        std::string lines = block(body);
        if (kind == BlockKind::function || kind == BlockKind::generator)
          lines.insert(0, declarations(body, statement.results));
        const std::size_t line_start = text.rfind('\n') + 1;
        const std::string indentation = text.substr(line_start);
        const bool is_alone =
            text.substr(0, line_start).ends_with(":\n") && !row.pieces[place + 1].text.starts_with("\n" + indentation);
        if (lines.empty() && !is_alone) {
          text.resize(line_start - 1);
        } else {
          text += lines.empty() ? "pass" : replace_all(lines.substr(0, lines.size() - 1), "\n", "\n" + indentation);
        }
      }
    }
  }
  return text;
}

std::string python_setup_keywords(const Case& subject) {
  const PythonWriter writer = outer_python_writer(subject.program);
  const auto keyword = [&](const Name& name) { return fmt::format("{}={}", name, writer.name(name)); };
  return fmt::to_string(fmt::join(compared_setup_variables(subject) | std::views::transform(keyword), ", "));
}

PythonWriter outer_python_writer(const Program& program) { return {program, python_operand}; }

}  // namespace stalemate
