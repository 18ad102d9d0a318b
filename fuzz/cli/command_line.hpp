// From the words of a command line to a command. Only its source file includes CLI11, which is slow to compile.
#pragma once

#include <optional>
#include <variant>

#include "fuzz/cli/commands.hpp"

namespace stalemate {

using Command = std::variant<FuzzCommand, CheckCommand, ConformCommand, ReplayCommand, BisectCommand, PromoteCommand,
                             DeriveCommand, ExportCommand, ReduceCommand, ShowCommand, ReportCommand, MinimizeCommand,
                             MergeCommand, SubmitCommand, DoctorCommand>;

// Nothing if the line asked for help or the version, which has then been printed. Throws InputError for bad usage.
std::optional<Command> parse_command_line(int count, const char* const* words);

}  // namespace stalemate
