#include "adapters/live/streaming_sink.hpp"

#include "adapters/live/limits.hpp"

namespace whilst::serve {

std::size_t read_queue_limit(Settings& settings, const SinkContext& context) {
  return std::min(settings.bytes("queue_limit").value_or(kUsualQueueBytes),
                  context.most_queued_bytes);
}

Subscriber StreamingSink::subscriber() {
  Subscriber subscriber{[this](const EventBatch& events) {
    if (is_wanted()) encoder_->write(events, text_);
    flush_if_full();
  }};
  if (!has_ctis_) return subscriber;
  subscriber.on_cti = [this](Time cti) {
    if (is_wanted() && cti != kForever) encoder_->write_cti(cti, text_);
    flush_if_full();
  };
  return subscriber;
}

void StreamingSink::flush_if_full() {
  constexpr std::size_t kFull = std::size_t{64} * 1024;
  if (text_.size() >= kFull) flush();
}

void StreamingSink::flush() {
  if (text_.empty()) return;
  const Chunk text = make_chunk({text_.data(), text_.size()});
  text_.clear();
  hand_over(text);
}

std::string StreamingSink::opening_text(const EventBatch& events) {
  Buffer<char> text;
  encoder_->begin(text);
  if (events.size() > 0) encoder_->write(events, text);
  return {text.data(), text.size()};
}

}  // namespace whilst::serve
