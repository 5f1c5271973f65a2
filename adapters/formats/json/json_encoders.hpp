#pragma once

#include "adapters/formats/encoder.hpp"

namespace whilst {

/// The one array of a JSON document, which several outputs may write to.
struct JsonArray {
  std::size_t writers = 0;
  bool is_empty = true;
};

std::unique_ptr<Encoder> make_jsonl_encoder(RecordLayout layout);
std::unique_ptr<Encoder> make_json_encoder(RecordLayout layout, std::shared_ptr<JsonArray> array);

}  // namespace whilst
