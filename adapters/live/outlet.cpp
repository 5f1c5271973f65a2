#include "adapters/live/outlet.hpp"

namespace whilst::serve {

void Outlet::write(const EventBatch& events) {
  if (is_wanted()) encoder_->write(events, text_);
  flush_if_full();
}

void Outlet::write_cti(Time cti) {
  if (is_wanted()) encoder_->write_cti(cti, text_);
  flush_if_full();
}

void Outlet::flush_if_full() {
  constexpr std::size_t kFull = std::size_t{64} * 1024;
  if (text_.size() >= kFull) flush();
}

void Outlet::flush() {
  if (text_.empty()) return;
  const Chunk text = make_chunk({text_.data(), text_.size()});
  text_.clear();
  hand_over(text);
}

std::string Outlet::opening_text(const EventBatch& events) {
  Buffer<char> text;
  encoder_->begin(text);
  if (events.size() > 0) encoder_->write(events, text);
  return {text.data(), text.size()};
}

}  // namespace whilst::serve
