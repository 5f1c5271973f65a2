#include "adapters/live/text_source.hpp"

#include <fmt/core.h>

#include "adapters/formats/registry.hpp"
#include "adapters/live/limits.hpp"
#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

TextSource::TextSource(sql::Declaration declared, const SourceContext& context)
    : Source(with_live_defaults(std::move(declared))),
      fingerprint_(context.fingerprint),
      receipts_(std::min(kMostReceiptBytes, context.most_held / 32)) {
  const auto text = std::make_shared<EndlessText>(declaration(), *context.extensions);
  if (const Setting* reload = declaration().settings.find("reload"))
    reload->name_at.fail("only a file can be reloaded");
  if (text->format.defaults_to_arrival) text->default_to_arrival(declaration().settings);
  text_ = text;
}

void TextSource::set_use(const InputUse& use) {
  Source::set_use(use);
  text_->check_use(*this);
}

void TextSource::connect(Context& context) {
  context_ = &context;
  check_can_be_reached(context);
}

bool TextSource::can_become(Endpoint& next) {
  const auto& other = dynamic_cast<const TextSource&>(next);
  if (context_ != nullptr) other.check_can_be_reached(*context_);
  const auto place_of = [](const TextSource& source) {
    return source.declared().place ? source.declared().place->text : "";
  };
  // Only a parser of whole lines or messages can be replaced in the middle of a connection.
  return other.fingerprint_ == fingerprint_ ||
         (place_of(other) == place_of(*this) && other.format().name() == format().name() &&
          format().framing != Framing::own);
}

void TextSource::become(Endpoint& next) {
  const auto& other = dynamic_cast<const TextSource&>(next);
  Source::set_use(other.use());
  if (std::exchange(fingerprint_, other.fingerprint_) == other.fingerprint_) return;
  declaration() = other.declared();
  text_ = other.text_;
}

void TextSource::count_unsupported(const std::string& noun, std::uint64_t count) {
  // Such a sender has some in every message.
  if (std::exchange(unsupported_[noun], unsupported_[noun] + count) > 0) return;
  context_->log.say(fmt::format("input {}: {}s are not supported, and are counted and left out",
                                quote(name()), noun));
}

void TextSource::report(Report& report) {
  for (const auto& [noun, count] : unsupported_) {
    report.count(
        "/unsupported/" + noun, count,
        {"input_unsupported_total", "What no row can hold, and was left out.", {{"kind", noun}}});
  }
  report_replaced_bytes(replaced_bytes_, report);
  report.count("/repeats", repeats_,
               {"input_repeats_total", "Records that were skipped, since they had come before."});
}

void TextSource::check_can_be_reached(const Context& context) const {
  if (!takes_posts() || declared().place || context.has_http) return;
  declared().name.at.fail(fmt::format(
      "input {0} has no place; add FROM 'tcp://127.0.0.1:7001', or -i {1}=PLACE, or give --http "
      "PORT and post to /inputs/{1}",
      quote(name()), printable(name())));
}

bool TextSource::is_held_to_clock() const {
  InputSpec spec{name(), {}, text_->options, true};
  spec.options.time = text_->times.kind;
  return spec.is_held_to_clock();
}

}  // namespace whilst::serve
