package whilst.flink;

import java.io.IOException;
import org.apache.flink.api.common.typeinfo.TypeHint;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Flink's Kafka source, with readers that give parcels and know each partition's progress. */
final class TopicSource
    implements Source<Tuple2<Integer, byte[]>, KafkaPartitionSplit, KafkaSourceEnumState> {
  private static final long serialVersionUID = 1L;

  private final Query query;
  private final int input;
  private final KeyGroups groups;
  private final Topic topic;
  private final KafkaSource<ConsumerRecord<byte[], byte[]>> kafka;

  TopicSource(Query query, int input, KeyGroups groups, Topic topic, String usualGroup) {
    this.query = query;
    this.input = input;
    this.groups = groups;
    this.topic = topic;
    KafkaSourceBuilder<ConsumerRecord<byte[], byte[]>> builder = KafkaSource.builder();
    builder.setProperty("max.poll.records", "8192")
        .setProperty("partition.discovery.interval.ms", "1000")
        .setProperties(topic.properties())
        .setProperty("isolation.level", "read_committed")
        .setProperty("allow.auto.create.topics", "false")
        .setGroupId(topic.option("group").orElse(usualGroup))
        .setTopics(topic.name())
        .setStartingOffsets(new TopicBound(topic, "since"))
        .setDeserializer(new AsItIs());
    topic.option("until").ifPresent(given -> builder.setBounded(new TopicBound(topic, "until")));
    kafka = builder.build();
  }

  @Override
  public Boundedness getBoundedness() {
    return kafka.getBoundedness();
  }

  @Override
  public SourceReader<Tuple2<Integer, byte[]>, KafkaPartitionSplit> createReader(
      SourceReaderContext context) throws Exception {
    return new TopicReader(kafka.createReader(context), new Pacer(context, query.clock), topic,
        new MessageRouter(query, input, groups));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) {
    return new ProgressEnumerator<>(context, kafka.createEnumerator(context));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, KafkaSourceEnumState state)
      throws IOException {
    return new ProgressEnumerator<>(context, kafka.restoreEnumerator(context, state));
  }

  @Override
  public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
    return kafka.getSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<KafkaSourceEnumState> getEnumeratorCheckpointSerializer() {
    return kafka.getEnumeratorCheckpointSerializer();
  }

  private record AsItIs()
      implements KafkaRecordDeserializationSchema<ConsumerRecord<byte[], byte[]>> {
    @Override
    public void deserialize(
        ConsumerRecord<byte[], byte[]> message, Collector<ConsumerRecord<byte[], byte[]>> out) {
      out.collect(message);
    }

    @Override
    public TypeInformation<ConsumerRecord<byte[], byte[]>> getProducedType() {
      return new TypeHint<ConsumerRecord<byte[], byte[]>>() {}.getTypeInfo();
    }
  }
}
