// The native methods of whilst.flink.NativeTopics. Flink's connector moves the messages, and these
// read and write them as a server does.

#include "topics.hpp"

#include <fmt/format.h>

#include "adapters/c/calls.hpp"
#include "adapters/connectors/kafka/bound.hpp"
#include "adapters/connectors/kafka/message_decoder.hpp"
#include "adapters/connectors/kafka/message_encoder.hpp"
#include "adapters/connectors/kafka/message_preparer.hpp"
#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/job/file_rules.hpp"
#include "adapters/job/message_text.hpp"
#include "engine/text/times.hpp"
#include "java_values.hpp"

namespace whilst::flink {
namespace {

using kafka::Message;

template <class T>
T* pointer_in(jlong handle) {
  return reinterpret_cast<T*>(handle);  // NOLINT(performance-no-int-to-ptr): Java holds numbers.
}

/// Does it as a call of the C API would, so that Java can tell a lasting failure from another.
template <class Action>
void guarded(JNIEnv* env, Action action) {
  from_java(env, [&](const Java& java) { java.check(c::guarded([&] { action(java); })); });
}

void describe_bound(Settings& settings, const std::string& option, kafka::Properties& all) {
  const std::optional<kafka::Bound> bound = kafka::Bound::read(settings, option);
  if (!bound) return;
  all["whilst." + option] = "";
  if (bound->time()) all["whilst." + option + ".time"] = std::to_string(*bound->time());
  if (bound->offset()) all["whilst." + option + ".offset"] = std::to_string(*bound->offset());
  for (const auto& [partition, offset] : bound->each())
    all[fmt::format("whilst.{}.{}", option, partition)] = std::to_string(offset);
}

void describe_input(sql::Declaration declared, const InputUse& use, kafka::Properties& all) {
  const EndlessText text = text_of_messages(declared, Extensions(), true);
  describe_bound(declared.settings, "since", all);
  describe_bound(declared.settings, "until", all);
  const InputOptions& options = text.options;
  if (text.times.kind == TimeKind::timeless)
    declared.name.at.fail("here a topic is no table; give its rows times, and use `latest`");
  if (use.needs_ctis && !options.advance && !options.delay && !all.contains("whilst.until"))
    declared.name.at.fail(
        "nothing moves this input's time; add WITH (delay = 30s), or however late its records can "
        "be");
  if (is_manual(options)) all["whilst.manual"] = "";
  if (options.idle) {
    all["whilst.quiet"] =
        std::to_string(options.idle->count() + options.delay.value_or(Length(0)).ticks());
  }
}

/// librdkafka's properties, and Whilst's own with `whilst.` before them. Empty if it is no topic.
kafka::Properties describe(const hosted::Script& script, bool is_input, std::size_t number) {
  sql::Declaration declared =
      is_input ? script.inputs().at(number).declared : script.declared_outputs().at(number);
  if (!is_topic(declared.place)) return {};
  const kafka::Topic topic(declared);
  kafka::Properties all = topic.properties();
  all["whilst.topic"] = topic.name();
  for (const char* option : {"group", "gaps", "transactional_id"}) {
    if (const auto value = declared.settings.text(option))
      all[fmt::format("whilst.{}", option)] = *value;
  }
  if (is_input) describe_input(declared, script.use_of(number), all);
  return all;
}

/// Routes one input's messages, and works out what they promise of their partitions.
class TopicDecoder {
 public:
  TopicDecoder(hosted::Router& router, std::size_t input)
      : router_(router),
        input_(input),
        declared_(router.script().inputs().at(input).declared),
        text_(text_of_messages(declared_, Extensions(), true)),
        preparer_(declared_, text_, std::nullopt, true),
        decoder_(text_,
                 {.times = text_.times,
                  .time_options = text_.time_options,
                  .conventions = std::make_shared<Conventions>(Conventions::system_time),
                  .use = router.script().use_of(input)},
                 kafka::Topic(declared_).name()) {}

  /// Returns a CTI for each partition, as far as the highest among the messages.
  std::vector<Time> route(std::string_view packed) {
    std::deque<Message::Foreign> fetched;
    std::vector<Message> messages;
    std::vector<Time> ctis;
    for (Unpacker in(packed); !in.is_done();) {
      messages.emplace_back(fetched.emplace_back(in.take<Message::Foreign>()));
      if (partition_of(messages.back()) >= ctis.size())
        ctis.resize(partition_of(messages.back()) + 1, kAlways);
    }
    if (const auto translate = preparer_.function()) translate(messages);
    for (kafka::MessageDecoder::Decoded& entry : decoder_.decode(messages)) {
      see(entry, ctis);
      if (!std::holds_alternative<Entry::Cti>(entry.body))
        router_.push(input_, std::move(entry.body));
    }
    return ctis;
  }

 private:
  static std::size_t partition_of(const Message& message) {
    return static_cast<std::size_t>(message.partition());
  }

  /// As in a server, a record moves time no further than when it was written, or now.
  void see(const kafka::MessageDecoder::Decoded& entry, std::vector<Time>& ctis) const {
    const auto raise = [&](std::size_t row, Time cti) {
      Time& own = ctis[partition_of(*entry.slots[row].message)];
      own = std::max(own, cti);
    };
    if (const auto* cti = std::get_if<Entry::Cti>(&entry.body)) raise(0, cti->time);
    const auto* events = std::get_if<EventBatch>(&entry.body);
    if (events == nullptr || is_manual(text_.options)) return;
    const Time delay = text_.options.delay.value_or(Length(0)).ticks();
    const Time now = Conventions::system_time();
    for (std::size_t row = 0; row < events->size(); ++row) {
      Time time =
          events->kind(row) == EventKind::end_edge ? events->ends[row] : events->starts[row];
      const Time written = entry.slots[row].message->timestamp();
      if (text_.times.kind == TimeKind::calendar)
        time = std::min(written > 0 && time > add_clamped(written, kSecond) ? written : time, now);
      if (time != kForever) raise(row, add_clamped(time, -delay));
    }
  }

  hosted::Router& router_;
  std::size_t input_;
  sql::Declaration declared_;
  EndlessText text_;
  kafka::MessagePreparer preparer_;
  kafka::MessageDecoder decoder_;
};

class TopicEncoder {
 public:
  TopicEncoder(hosted::Script& script, std::size_t output)
      : declared_(script.declared_outputs().at(output)),
        topic_(kafka::Topic(declared_).name()),
        encoder_(declared_, script.outputs()[output]) {
    if (encoder_.avro() != nullptr) registry_.emplace(declared_);
  }

  std::string encode(const EventBatch& events) {
    kafka::MessageBatch batch = encoder_.encode(events);
    if (!registry_) return std::move(batch.bytes);
    const std::string& prefix = registry_->prefix_for(topic_, batch.schema);
    kafka::MessageBatch whole;
    batch.for_each([&](const kafka::OutgoingMessage& message) {
      whole.add({message.kind, message.key, prefix + std::string(message.value)});
    });
    return std::move(whole.bytes);
  }

 private:
  sql::Declaration declared_;
  std::string topic_;
  kafka::MessageEncoder encoder_;
  std::optional<kafka::SchemaRegistry> registry_;
};

}  // namespace

std::string encode_messages(jlong encoder, const whilst_run* run) {
  return pointer_in<TopicEncoder>(encoder)->encode(c::taken_events(run));
}

extern "C" {

JNIEXPORT jobjectArray Java_whilst_flink_NativeTopics_describe(JNIEnv* env, jclass /*native*/,
                                                               jbyteArray query, jboolean is_input,
                                                               jint number) {
  std::vector<std::string> texts;
  guarded(env, [&](const Java& java) {
    hosted::Script script(hosted::ScriptSource::from_bytes(java.read_bytes(query)), {});
    const auto index = static_cast<std::size_t>(number);
    for (const auto& [name, value] : describe(script, is_input == JNI_TRUE, index))
      texts.insert(texts.end(), {name, value});
    // So that a mistake in its options is found before the job is submitted.
    if (is_input == JNI_FALSE && !texts.empty()) TopicEncoder(script, index);
  });
  if (env->ExceptionCheck() == JNI_TRUE) return nullptr;
  return from_java(env, [&](const Java& java) {
    return java.arrays("[B", texts.size(), [&](std::size_t i) { return java.bytes(texts[i]); });
  });
}

JNIEXPORT jlong Java_whilst_flink_NativeTopics_newDecoder(JNIEnv* env, jclass /*native*/,
                                                          jlong router, jint input) {
  TopicDecoder* decoder = nullptr;
  guarded(env, [&](const Java& /*java*/) {
    decoder = new TopicDecoder(c::router_of(pointer_in<whilst_router>(router)),
                               static_cast<std::size_t>(input));
  });
  return reinterpret_cast<jlong>(decoder);
}

JNIEXPORT jlongArray Java_whilst_flink_NativeTopics_route(JNIEnv* env, jclass /*native*/,
                                                          jlong decoder, jbyteArray messages,
                                                          jint size) {
  jlongArray result = nullptr;
  guarded(env, [&](const Java& java) {
    const std::vector<Time> ctis = pointer_in<TopicDecoder>(decoder)->route(
        java.read_bytes(messages, static_cast<std::size_t>(size)));
    result = java.longs(ctis.data(), ctis.size());
  });
  return result;
}

JNIEXPORT void Java_whilst_flink_NativeTopics_freeDecoder(JNIEnv* /*env*/, jclass /*native*/,
                                                          jlong decoder) {
  delete pointer_in<TopicDecoder>(decoder);
}

JNIEXPORT jlong Java_whilst_flink_NativeTopics_newEncoder(JNIEnv* env, jclass /*native*/, jlong run,
                                                          jint output) {
  TopicEncoder* encoder = nullptr;
  guarded(env, [&](const Java& /*java*/) {
    encoder = new TopicEncoder(c::script_of(pointer_in<whilst_run>(run)),
                               static_cast<std::size_t>(output));
  });
  return reinterpret_cast<jlong>(encoder);
}

JNIEXPORT void Java_whilst_flink_NativeTopics_freeEncoder(JNIEnv* /*env*/, jclass /*native*/,
                                                          jlong encoder) {
  delete pointer_in<TopicEncoder>(encoder);
}

}  // extern "C"

}  // namespace whilst::flink
