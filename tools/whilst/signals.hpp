#pragma once

#include <filesystem>

namespace whilst::cli {

/// Makes a closed pipe or a file past its size limit an error of `write`, and has the signals that
/// end a program remove its temporary files first.
void handle_signals();

void remove_on_signal(const std::filesystem::path& file);

}  // namespace whilst::cli
