#pragma once

#include <string>
#include <vector>

namespace whilst {

/// The paths that match, in order of name. As in bash, `**` stands for any number of folders, but
/// for none that is hidden or is a link. Throws RunError if one of those cannot be listed.
std::vector<std::string> glob_matches(const std::string& pattern);

}  // namespace whilst
