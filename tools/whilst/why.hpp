#pragma once

#include "adapters/job/bindings.hpp"
#include "tools/whilst/command_line.hpp"

namespace whilst::cli {

/// `whilst why`
void ask_why(const CommandLine& line);

/// For `GET /why` of the server that has that command line: the same, from its recording, as JSON.
std::string answer_why(const CommandLine& server, const SourceText& script,
                       const Bindings& bindings,
                       const std::map<std::string, std::string>& parameters,
                       const std::function<void()>& check);

}  // namespace whilst::cli
