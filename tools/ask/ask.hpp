// `why`, for the program and for Python.
#pragma once

#include "adapters/batch/batch_job.hpp"
#include "operators/why/why.hpp"

namespace whilst {

struct Question {
  /// An output or a view. By default, each output that the condition makes sense of.
  std::optional<sql::Name> output{};
  std::optional<sql::Name> at{};
  std::optional<SourceText> where{};
  /// In place of that: a result's values, as a JSON object.
  std::optional<std::string> row{};
  std::size_t limit = 10;
};

/// Runs the script for the answers, and writes no results. `stats` are those of that run.
std::vector<why::Answer> ask(const Question& question, SourceText script, Bindings bindings,
                             BatchSetup setup, Stats& stats);

std::string text_of(std::span<const why::Answer> answers);

}  // namespace whilst
