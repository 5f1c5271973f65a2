#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <whilst/data_frame.hpp>
#include <whilst/extensions.hpp>
#include <whilst/query.hpp>
#include <whilst/stats.hpp>

namespace whilst {

struct ScriptOptions {
  /// For messages. The script's paths are relative to the folder in it.
  std::string name = "script";
  /// They replace the values of its DECLAREs.
  std::map<std::string, Value> constants{};
  Extensions extensions{};
  /// For `run_script`: told of what the user should know, though the run goes on.
  std::function<void(const std::string&)> on_notice{};
  /// For that too: inputs by name, which take the place of any files that the script has for them.
  std::map<std::string, DataFrame> frames{};
};

/// Compiles a script whose inputs list their columns. Its files and addresses are passed over: the
/// host feeds every input through producers, and subscribes to the outputs. A mistake throws
/// QueryError, with the script's name, the line and the column, and the line with a caret.
Query compile(std::string_view script, const ScriptOptions& options = {});

/// Runs a script over the files that it names, to their end, as `whilst run` does.
Stats run_script(std::string_view script, const ScriptOptions& options = {});
/// The same, but each output that has no place comes back, by its name.
std::map<std::string, DataFrame> run_to_frames(std::string_view script,
                                               const ScriptOptions& options = {});

}  // namespace whilst
