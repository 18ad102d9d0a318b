// What one PyTorch offers to be called or set, with samples. harness/worker/catalogue.py reads it from the target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// What the compiler will probably do with a program, going by runs on fake tensors and through the decompositions.
// The suspects come first, the gravest first.
enum class Forecast : std::uint8_t {
  differs,
  mispredicted,  // Fake tensors give other metadata, which only a backend that relies on them shows.
  raises,
  lost_check,    // Eager raises, and nothing else does.
  refused_late,  // Eager raises, and so does a kernel that a backend may replace.
  data_dependent,
  valid,
  breaks,     // It is valid, but Dynamo will probably break the graph there.
  refused,    // Eager raises, and so do fake tensors.
  undefined,  // PyTorch leaves the result open, or it cannot be compared.
};

struct Screening {
  Forecast forecast = Forecast::undefined;
  std::string detail;  // What tells one suspect of an operator from another.
  bool draws = false;
  std::vector<std::size_t> differentiable;  // The results that a backward pass can start from.
};

enum class SampleRole : std::uint8_t {
  seed,
  invalid,  // Eager refuses it.
  // These are the cells of `conform`.
  forward,
  backward,
  option,  // One optional argument has a value that changes the result, if any does.
};

// A small program with the arguments of one call.
struct CallSample {
  SampleRole role = SampleRole::seed;
  std::string option;
  Program program;
  std::vector<Argument> arguments;
  std::optional<Screening> screening;
};

struct Parameter {
  std::string name;
  std::string kind;  // "tensor", "tensors", or a key of the catalogue's choices. Empty if it is to be left alone.
  bool optional = false;
  bool nullable = false;
  bool keyword_only = false;
};

inline constexpr std::string_view kPatternPrefix = "pattern.";

// A function as a direct call names it, a class of torch.nn, or one of Inductor's patterns.
struct Callable {
  std::string name;
  std::string public_name;  // For an ATen operator, the function or method of the same name, if there is one.
  std::vector<Parameter> parameters;
  bool composite = false;  // It is only made of other operators, which torch.compile sees in its place.
  bool pointwise = false;
  bool decomposed = false;  // Inductor has a formula for it in other operators.
  bool lowered = false;     // Inductor writes code of its own for it.
  bool view = false;        // It returns a view of its operand, or changes which elements that operand stands for.
  std::string samples;      // As JSON, since few runs need more than some of them.
};

// Without those that no case can hold.
std::vector<CallSample> samples_of(const Callable& function);

struct Catalogue {
  std::vector<Callable> functions;
  std::map<std::string, std::vector<Operand>> choices;  // The values to try for each kind of parameter.
  std::map<std::string, bool> settings;                 // The compiler's switches, with their defaults.
  std::vector<std::string> patterns;

  [[nodiscard]] const Callable* find(std::string_view name) const;
};

// Leaves out each function and setting that no case may hold. Throws InputError if the text is no catalogue.
Catalogue parse_catalogue(std::string_view text);

Screening parse_screening(std::string_view text);

// One call of the sample, and a backward pass if its screening allows one.
Case case_of_sample(const CallSample& sample);

}  // namespace stalemate
