#include "adapters/formats/decoder_target.hpp"

namespace whilst {

DecoderTarget target_of(BatchProducer& producer) {
  return [&producer](Entry::Body body, std::string copies) {
    detail::attach_original(producer, std::move(copies));
    std::visit(
        Overloaded{
            [&](EventBatch& events) { producer.push(std::move(events)); },
            [&](Entry::Cti& cti) { producer.cti(cti.time); },
            [&](Entry::BadRecord& bad) { detail::send_bad_record(producer, std::move(bad)); },
            [&](Entry::End& /*end*/) { producer.end_input(); },
            [&](Entry::Close& /*close*/) { producer.close(); }, [](auto& /*the_runtimes_own*/) {}},
        body);
  };
}

}  // namespace whilst
