#pragma once

#include "adapters/job/endless_text.hpp"

namespace whilst {

/// Reads the options of an input that is a topic, and gives it the defaults that suit messages.
EndlessText text_of_messages(sql::Declaration& declared, const Extensions& extensions,
                             bool is_live);

}  // namespace whilst
