// The line {"$sender":"web-1","$seq":1001}, with which a connection may begin.
#pragma once

#include "adapters/live/receipts.hpp"

namespace whilst::serve {

/// Whether more must come before it is known if the text begins with one.
bool may_be_unfinished_introduction(std::string_view text);

/// If the text begins with one, removes all of it but its line's end. Throws RunError if it is
/// wrong.
std::optional<Numbering> take_introduction(std::string& text);

}  // namespace whilst::serve
