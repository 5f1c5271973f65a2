#pragma once

#include "adapters/job/places.hpp"

namespace whilst::cli {

/// Draws a bar on standard error, if that is a terminal on which nothing has been written for a
/// second.
void show_progress(const ReadProgress& progress);
/// Call it before writing to the terminal.
void hide_progress();

}  // namespace whilst::cli
