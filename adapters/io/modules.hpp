#pragma once

#include <filesystem>

namespace whilst {

/// Where a shared library that comes with Whilst is: beside the program or the library that this
/// code is in. Otherwise it is the name alone, which the system then looks for.
std::filesystem::path module_path(const char* name);

}  // namespace whilst
