#include "adapters/live/text_source.hpp"

#include <fmt/core.h>

#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

TextSource::TextSource(sql::Declaration declared, const Extensions& extensions)
    : Source(std::move(declared)), text_(declaration(), extensions) {
  if (const Setting* reload = declaration().settings.find("reload"))
    reload->name_at.fail("only a file can be reloaded");
  if (format().defaults_to_arrival) text_.default_to_arrival(declaration().settings);
}

void TextSource::set_use(const InputUse& use) {
  Source::set_use(use);
  text_.check_use(*this);
}

void TextSource::connect(Context& context) {
  if (!declared().place && !use().used) return;
  context.posted.push_back(this);
  if (declared().place || context.has_http) return;
  declared().name.at.fail(fmt::format(
      "input {0} has no place; add FROM 'tcp://127.0.0.1:7001', or -i {1}=PLACE, or give --http "
      "PORT and post to /inputs/{1}",
      quote(name()), printable(name())));
}

bool TextSource::is_held_to_clock() const {
  InputSpec spec{name(), {}, text_.options, true};
  spec.options.time = text_.times.kind;
  return spec.is_held_to_clock();
}

}  // namespace whilst::serve
