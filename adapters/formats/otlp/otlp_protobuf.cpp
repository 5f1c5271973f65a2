// The numbers of the fields are those of opentelemetry-proto.

#include <fmt/core.h>

#include <cstring>
#include <protozero/pbf_writer.hpp>

#include "adapters/formats/otlp/otlp.hpp"
#include "adapters/formats/otlp/otlp_values.hpp"
#include "adapters/formats/protobuf/protobuf.hpp"
#include "engine/store/frames.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::otlp {
namespace {

/// The fields of one message, by their numbers.
class Message {
 public:
  /// Those with the number `listed` are kept in a list.
  void read(std::string_view bytes, std::uint32_t listed) {
    bytes_ = bytes;
    fields_ = {};
    list.clear();
    for_each_field(bytes, [&](const ProtoField& field) {
      if (field.number == listed) list.push_back(field.bytes);
      if (field.number < fields_.size()) fields_.at(field.number) = field;
    });
  }
  Message() = default;
  Message(std::string_view bytes, std::uint32_t listed) { read(bytes, listed); }

  const ProtoField& operator[](std::size_t number) const { return fields_.at(number); }
  bool has(std::size_t number) const { return fields_.at(number).number != 0; }

  /// A repeated field of 64 bits, packed or not.
  std::vector<std::uint64_t> words(std::uint32_t number) const {
    std::vector<std::uint64_t> all;
    for_each_field(bytes_, [&](const ProtoField& field) {
      if (field.number == number && !field.has_bytes) all.push_back(field.word);
      for (std::size_t at = 0; field.number == number && at + 8 <= field.bytes.size(); at += 8)
        std::memcpy(&all.emplace_back(), &field.bytes[at], 8);
    });
    return all;
  }

  std::vector<std::string_view> list;

 private:
  std::string_view bytes_;
  std::array<ProtoField, 16> fields_{};
};

template <std::size_t kCount>
std::string_view name_of(std::uint64_t code, const std::array<std::string_view, kCount>& names) {
  return code < kCount ? names.at(code) : "";
}

std::string level_in(std::string_view text) {
  static const std::map<std::string, std::string> usual = {
      {"warning", "warn"}, {"err", "error"}, {"critical", "fatal"}, {"information", "info"}};
  const std::string level = lower_case(text);
  return usual.contains(level) ? usual.at(level) : level;
}

class Export {
 public:
  Export(Signal signal, std::optional<Time> arrival, Translation& out)
      : signal_(signal), arrival_(arrival), out_(out), line_(out.lines) {}

  void add_resource(std::string_view bytes) {
    const Message all(bytes, 2);
    Message resource(all[1].bytes, 1);
    sort_by_key(resource.list);
    std::string attributes;
    append_object(attributes, resource.list);
    resource_hash_ = checksum(attributes);
    const std::string_view service = json_member(attributes, R"("service.name")");
    for (const std::string_view each : all.list) {
      const Message scope(each, 2);
      shared_ = fmt::format(R"(,"service":{},"resource":{},"scope":{}}})",
                            service.empty() ? "null" : service, attributes,
                            json_string(bytes_of(scope[1].bytes, 1)));
      for (const std::string_view record : scope.list) {
        if (signal_ == Signal::traces) add_span(record);
        if (signal_ == Signal::logs) add_log(record);
        if (signal_ == Signal::metrics) add_metric(record);
      }
    }
  }

 private:
  enum Data : std::uint8_t {
    kGauge = 5,
    kSum = 7,
    kHistogram = 9,
    kExponential = 10,
    kSummary = 11
  };

  /// One data point of a metric, as the rows that Prometheus would make of it.
  struct Point {
    std::string_view name;
    std::string_view kind;
    const Message& fields;
    /// The series has ended.
    bool has_no_value;
  };

  static void sort_by_key(std::vector<std::string_view>& pairs) {
    std::ranges::stable_sort(pairs, {}, [](std::string_view pair) { return bytes_of(pair, 1); });
  }

  void begin(std::string_view signal) { line_.append(R"({"signal":")").append(signal) += '"'; }
  void key(std::string_view name) {
    line_.resize(line_.size() + name.size() + 4, '"');
    char* out = &line_[line_.size() - name.size() - 4];
    *out = ',';
    std::ranges::copy(name, out + 2).out[1] = ':';
  }

  void put_text(std::string_view name, std::string_view text) {
    if (text.empty()) return;
    key(name);
    append_text(line_, text);
  }

  void put_time(std::string_view name, std::uint64_t nanoseconds) {
    std::array<char, kMaxScalarText> text{};
    const auto time = static_cast<Time>(std::min<std::uint64_t>(nanoseconds, kForever));
    if (time != 0) put_text(name, {text.data(), write_timestamp(text.data(), time)});
  }

  void put_id(std::string_view name, std::string_view bytes) {
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    key(name);
    line_.resize(line_.size() + 2 * bytes.size() + 2, '"');
    char* out = &line_[line_.size() - 2 * bytes.size() - 1];
    for (const char byte : bytes) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      *out++ = kDigits[static_cast<unsigned char>(byte) >> 4U];
      *out++ = kDigits[static_cast<unsigned char>(byte) & 15U];
    }
  }

  void end(std::span<const std::string_view> attributes) {
    key("attributes");
    append_object(line_, attributes);
    line_ += shared_;
    out_.end_line();
  }

  void add_span(std::string_view bytes) {
    constexpr std::array<std::string_view, 6> kKinds = {"",       "internal", "server",
                                                        "client", "producer", "consumer"};
    constexpr std::array<std::string_view, 3> kStatuses = {"unset", "ok", "error"};
    Message& span = record_;
    span.read(bytes, 9);
    std::array<ProtoField, 4> status;
    for_each_field(span[15].bytes, [&](const ProtoField& field) {
      if (field.number < status.size()) status.at(field.number) = field;
    });
    begin("span");
    put_time("start", span[7].word);
    // One that lacks its end is a point.
    const std::uint64_t last = span[8].word == 0 ? span[7].word : span[8].word;
    put_time("end", last);
    put_text("duration", std::to_string(static_cast<std::int64_t>(last - span[7].word)) + "ns");
    put_text("name", span[5].bytes);
    put_id("trace_id", span[1].bytes);
    put_id("span_id", span[2].bytes);
    put_id("parent_id", span[4].bytes);
    put_text("kind", name_of(span[6].word, kKinds));
    put_text("status", name_of(status[3].word, kStatuses));
    put_text("message", status[2].bytes);
    if (span.has(11)) put_events(Message(bytes, 11).list);
    end(span.list);
  }

  void put_events(std::span<const std::string_view> events) {
    key("events");
    for (const std::string_view bytes : events) {
      const Message event(bytes, 3);
      line_ += line_.back() == ':' ? R"([{"attributes":)" : R"(,{"attributes":)";
      append_object(line_, event.list);
      put_time("time", event[1].word);
      put_text("name", event[2].bytes);
      line_ += '}';
    }
    line_ += ']';
  }

  void add_log(std::string_view bytes) {
    constexpr std::array<std::string_view, 7> kLevels = {"",     "trace", "debug", "info",
                                                         "warn", "error", "fatal"};
    Message& log = record_;
    log.read(bytes, 6);
    const std::uint64_t time = log[1].word != 0 ? log[1].word : log[11].word;
    out_.has_own_times &= time != 0;
    begin("log");
    put_time("time", time != 0 ? time : static_cast<std::uint64_t>(arrival_.value_or(0)));
    put_text("name", log[12].bytes);
    put_id("trace_id", log[9].bytes);
    put_id("span_id", log[10].bytes);
    const std::string_view level = name_of((log[2].word + 3) / 4, kLevels);
    put_text("severity", level.empty() ? level_in(log[3].bytes) : std::string(level));
    std::string body;
    append_value(body, log[5].bytes);
    if (body != "null") put_text("message", json_unquoted(body));
    end(log.list);
  }

  void add_metric(std::string_view bytes) {
    const Message metric(bytes, 0);
    for (const Data type : {kGauge, kSum, kHistogram, kExponential, kSummary}) {
      const Message data(metric[type].bytes, 1);
      const bool is_gauge = type == kGauge || (type == kSum && data[3].word == 0);
      std::string_view kind = is_gauge ? "gauge" : "counter";
      if (data[2].word == 1) kind = "delta";
      for (const std::string_view point : data.list) add_point(point, type, metric[1].bytes, kind);
    }
  }

  void add_point(std::string_view bytes, Data type, std::string_view name, std::string_view kind) {
    const bool is_histogram = type == kHistogram || type == kExponential;
    std::uint32_t attributes = is_histogram ? 9 : 7;
    if (type == kExponential) attributes = 1;
    record_.read(bytes, attributes);
    sort_by_key(record_.list);
    const Point point{name, kind, record_, (record_[is_histogram ? 10 : 8].word & 1U) != 0};
    type == kGauge || type == kSum ? add_number(point) : add_totals(point);
    if (type == kHistogram) add_buckets(point);
    if (type == kSummary) add_quantiles(point, Message(bytes, 6).list);
    if (type == kExponential) ++out_.unsupported["exponential histogram"];
  }

  void add_number(const Point& point) {
    const Message& fields = point.fields;
    add_row(point, "", fields.has(6) ? static_cast<double>(fields[6].integer()) : fields[4].real());
  }

  void add_totals(const Point& point) {
    add_row(point, "_count", static_cast<double>(point.fields[4].word));
    if (point.fields.has(5)) add_row(point, "_sum", point.fields[5].real());
  }

  void add_buckets(const Point& point) {
    const std::vector<std::uint64_t> bounds = point.fields.words(7);
    std::size_t bucket = 0;
    std::uint64_t total = 0;
    for (const std::uint64_t count : point.fields.words(6)) {
      const std::string bound = bucket < bounds.size()
                                    ? fmt::format("{}", std::bit_cast<double>(bounds[bucket++]))
                                    : "+Inf";
      add_row(point, "_bucket", static_cast<double>(total += count), pair_of("le", bound));
    }
  }

  void add_quantiles(Point point, std::span<const std::string_view> quantiles) {
    point.kind = "gauge";
    for (const std::string_view bytes : quantiles) {
      const Message quantile(bytes, 0);
      add_row(point, "", quantile[2].real(),
              pair_of("quantile", fmt::format("{}", quantile[1].real())));
    }
  }

  static std::string pair_of(const char* name, const std::string& text) {
    std::string pair;
    protozero::pbf_writer writer(pair);
    writer.add_string(1, name);
    protozero::pbf_writer(writer, 2).add_string(1, text);
    return pair;
  }

  void add_row(const Point& point, std::string_view suffix, double value,
               const std::string& one_more = {}) {
    std::vector<std::string_view> attributes = point.fields.list;
    if (!one_more.empty()) attributes.emplace_back(one_more);
    std::string series = std::string(point.name).append(suffix);
    begin("metric");
    put_time("time", point.fields[3].word);
    put_text("name", series);
    put_text("kind", point.kind);
    append_object(series, attributes);
    put_text("series", fmt::format("{}@{:016x}", series, resource_hash_));
    if (!point.has_no_value) {
      key("value");
      append_real(line_, value);
    }
    end(attributes);
  }

  Signal signal_;
  std::optional<Time> arrival_;
  Translation& out_;
  std::string& line_;
  /// The end of each line of the scope.
  std::string shared_;
  std::uint64_t resource_hash_ = 0;
  Message record_;
};

}  // namespace

void translate_protobuf(std::string_view message, Signal signal, std::optional<Time> arrival,
                        Translation& out) {
  Export all(signal, arrival, out);
  out.lines.reserve(std::min(out.lines.size() + 3 * message.size(), Translation::kMostBytes));
  for_each_field(message, [&](const ProtoField& field) {
    if (field.number == 1) all.add_resource(field.bytes);
  });
}

std::string export_response(Signal signal, std::uint64_t rejected, const std::string& reason,
                            bool is_json) {
  if (reason.empty()) return is_json ? "{}" : "";
  if (is_json) {
    return fmt::format(
        R"({{"partialSuccess":{{"rejected{}":"{}","errorMessage":{}}}}})",
        std::array{"Spans", "LogRecords", "DataPoints"}.at(static_cast<std::size_t>(signal)),
        rejected, json_string(reason));
  }
  std::string part;
  protozero::pbf_writer(part).add_uint64(1, rejected);
  protozero::pbf_writer(part).add_string(2, reason);
  std::string response;
  protozero::pbf_writer(response).add_message(1, part);
  return response;
}

std::string status_message(const std::string& reason, bool is_json) {
  if (is_json) return fmt::format(R"({{"message":{}}})", json_string(reason));
  std::string status;
  protozero::pbf_writer(status).add_string(2, reason);
  return status;
}

}  // namespace whilst::otlp
