#include "adapters/formats/format.hpp"

namespace whilst {

std::function<Format::Write> writing_with(std::unique_ptr<Encoder> (*make_encoder)(RecordLayout)) {
  struct Writer : FormatWriter {
    explicit Writer(std::unique_ptr<Encoder> (*function)(RecordLayout)) : make(function) {}
    std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) override {
      return make(layout);
    }
    std::unique_ptr<Encoder> (*make)(RecordLayout);
  };
  return [=](const FormatWriter::Context& /*context*/) {
    return std::make_unique<Writer>(make_encoder);
  };
}

}  // namespace whilst
