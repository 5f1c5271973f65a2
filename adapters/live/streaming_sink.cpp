#include "adapters/live/streaming_sink.hpp"

#include "adapters/live/limits.hpp"

namespace whilst::serve {

std::size_t read_queue_limit(Settings& settings, const SinkContext& context) {
  return std::min(settings.bytes("queue_limit").value_or(kUsualQueueBytes),
                  context.most_queued_bytes);
}

StreamingSink::StreamingSink(const OutputFormat& format, std::unique_ptr<Encoder> encoder)
    : Sink(format), encoder_(std::move(encoder)), has_ctis_(format.layout().ctis) {
  Buffer<char> text;
  encoder_->begin(text);
  header_.assign(text.data(), text.size());
}

void StreamingSink::become(Endpoint& next) {
  encoder_ = dynamic_cast<const StreamingSink&>(next).encoder_;
}

Subscriber StreamingSink::subscriber() {
  Subscriber subscriber{[to = target_, encoder = encoder_](const EventBatch& events) {
    if (to->is_wanted()) encoder->write(events, to->text_);
    to->flush_if_full();
  }};
  if (!has_ctis_) return subscriber;
  subscriber.on_cti = [to = target_, encoder = encoder_](Time cti) {
    if (to->is_wanted() && cti != kForever) encoder->write_cti(cti, to->text_);
    to->flush_if_full();
  };
  return subscriber;
}

void StreamingSink::flush_if_full() {
  constexpr std::size_t kFull = std::size_t{64} * 1024;
  if (text_.size() >= kFull) StreamingSink::flush();
}

void StreamingSink::flush() {
  if (text_.empty()) return;
  const Chunk text = make_chunk({text_.data(), text_.size()});
  text_.clear();
  hand_over(text);
}

std::string StreamingSink::opening_text(const EventBatch& events) {
  Buffer<char> text;
  text.append(header_);
  if (events.size() > 0) encoder_->write(events, text);
  return {text.data(), text.size()};
}

}  // namespace whilst::serve
