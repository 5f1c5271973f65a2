#pragma once

#include <filesystem>
#include <optional>

namespace whilst {

/// How many cores' time the control groups of this process allow it, rounded up. `root` stands for
/// the root of the file system.
std::optional<std::size_t> cpu_quota(const std::filesystem::path& root = "/");

/// Those that the process may run on, within its quota.
std::size_t usable_cores();

}  // namespace whilst
