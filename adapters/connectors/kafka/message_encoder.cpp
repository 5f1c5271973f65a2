#include "adapters/connectors/kafka/message_encoder.hpp"

#include <algorithm>

#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/formats/registry.hpp"
#include "adapters/job/alerts.hpp"
#include "engine/text/json.hpp"

namespace whilst::kafka {

MessageEncoder::MessageEncoder(sql::Declaration& declared, OutputFormat& format)
    : layout_(format.layout()), is_user_code_(find_built_in_format(format.format()) == nullptr) {
  Settings& settings = declared.settings;
  const std::string name = lower_case(settings.text("format").value_or("jsonl"));
  if (!is_user_code_ && !name.starts_with("json") && name != "avro" && !format.is_delimited())
    declared.place->at.fail("a topic's format is 'json', 'csv', 'tsv', 'avro' or a plugin's");
  if (settings.has("key") && !settings.has("message_key"))
    settings.find("key")->name_at.fail(
        "`key` merges rows into alerts, and a message's key is `message_key`; give that in its "
        "place, or as well");
  key_ = columns_in(settings, "message_key", layout_.columns).value_or(key_);
  if (name != "avro") {
    encoder_ = format.make_encoder();
    return;
  }
  SchemaRegistry::check_option(declared);
  if (layout_.ctis) settings.find("ctis")->name_at.fail("Avro has no record for a CTI");
  avro_.emplace(
      format,
      settings.choice<std::int64_t>("time_format", {{"ms", 1'000'000}, {"us", 1000}, {"ns", 1}})
          .value_or(1000));
}

/// One column is its text, and several are a JSON array.
void MessageEncoder::add(const EventBatch& events, std::size_t row, std::string_view value,
                         MessageBatch& batch) {
  if (key_.empty() || (key_.size() == 1 && events.columns[key_[0]].is_null(row))) {
    batch.add({.value = value});
    return;
  }
  std::string key;
  for (const std::size_t column : key_)
    key.append(key.empty() ? "[" : ",").append(to_json(events.columns[column].value(row)));
  key = key_.size() == 1 ? json_unquoted(std::string_view(key).substr(1)) : key + ']';
  batch.add({OutgoingMessage::Kind::keyed, key, value});
}

/// Without the last line's end.
std::string_view MessageEncoder::encoded(const EventBatch& events) {
  text_.clear();
  encoder_->write(events, text_);
  encoder_->flush(text_);
  const std::string_view text(text_.data(), text_.size());
  return text.substr(0, text.size() - (!is_user_code_ && text.ends_with('\n') ? 1 : 0));
}

MessageBatch MessageEncoder::encode(const EventBatch& events) {
  MessageBatch batch;
  if (avro_) {
    batch.schema = avro_->schema();
    const std::vector<Column> fields = layout_.fields(events);
    for (std::size_t row = 0; row < events.size(); ++row)
      add(events, row, avro_->write(fields, row), batch);
    return batch;
  }
  // It is much quicker to write them together, if their lines' ends then tell them apart.
  std::string_view lines = is_user_code_ ? "" : encoded(events);
  const bool are_lines =
      !is_user_code_ && std::cmp_equal(std::ranges::count(lines, '\n') + 1, events.size());
  for (std::size_t row = 0; row < events.size(); ++row) {
    const std::string_view value =
        are_lines ? lines.substr(0, lines.find('\n')) : encoded(events.slice(row, 1));
    add(events, row, value, batch);
    if (are_lines) lines.remove_prefix(std::min(lines.size(), value.size() + 1));
  }
  return batch;
}

MessageBatch MessageEncoder::encode_cti(Time cti) {
  text_.clear();
  if (cti != kForever) encoder_->write_cti(cti, text_);
  MessageBatch batch;
  if (!text_.empty()) batch.add({OutgoingMessage::Kind::cti, {}, {text_.data(), text_.size() - 1}});
  return batch;
}

}  // namespace whilst::kafka
