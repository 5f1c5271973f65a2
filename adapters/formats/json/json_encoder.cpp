#include "adapters/formats/encoder.hpp"
#include "adapters/formats/json/json_encoders.hpp"

namespace whilst {
namespace {

/// The lines of JSON Lines, as the elements of an array.
class JsonEncoder : public Encoder {
 public:
  JsonEncoder(RecordLayout layout, std::shared_ptr<JsonArray> array)
      : encoder_(make_jsonl_encoder(std::move(layout))), array_(std::move(array)) {}

  void begin(Buffer<char>& text) override {
    if (array_->writers++ == 0) text.push_back('[');
  }

  void write(const EventBatch& events, Buffer<char>& text) override {
    encoder_->write(events, lines_);
    move_lines(text);
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    encoder_->write_cti(cti, lines_);
    move_lines(text);
  }

  void finish(Buffer<char>& text) override {
    if (--array_->writers == 0) append(text, array_->is_empty ? "]\n" : "\n]\n");
  }

 private:
  void move_lines(Buffer<char>& text) {
    for (std::string_view rest(lines_.data(), lines_.size()); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      append(text, std::exchange(array_->is_empty, false) ? "\n" : ",\n");
      append(text, line);
      rest.remove_prefix(line.size() + 1);
    }
    lines_.clear();
  }

  std::unique_ptr<Encoder> encoder_;
  std::shared_ptr<JsonArray> array_;
  Buffer<char> lines_;
};

}  // namespace

std::unique_ptr<Encoder> make_json_encoder(RecordLayout layout, std::shared_ptr<JsonArray> array) {
  return std::make_unique<JsonEncoder>(std::move(layout), std::move(array));
}

}  // namespace whilst
