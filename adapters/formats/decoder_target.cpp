#include "adapters/formats/decoder_target.hpp"

namespace whilst {

SendResult send_to(BatchProducer& producer, Entry::Body body, std::string copies) {
  detail::attach_original(producer, std::move(copies));
  if (auto* events = std::get_if<EventBatch>(&body)) return producer.push(std::move(*events));
  if (auto* cti = std::get_if<Entry::Cti>(&body)) return producer.cti(cti->time);
  if (auto* bad = std::get_if<Entry::BadRecord>(&body))
    return detail::send_bad_record(producer, std::move(*bad));
  if (std::holds_alternative<Entry::End>(body)) producer.end_input();
  if (std::holds_alternative<Entry::Close>(body)) producer.close();
  return SendResult::queued;
}

DecoderTarget target_of(BatchProducer& producer) {
  return [&producer](Entry::Body body, std::string copies) {
    send_to(producer, std::move(body), std::move(copies));
  };
}

}  // namespace whilst
