package whilst.flink;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Properties;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes an output's packed messages with Flink's Kafka sink, which commits at each checkpoint. */
record TopicSink(String topic) implements KafkaRecordSerializationSchema<byte[]> {
  static void write(DataStream<byte[]> packed, Topic topic, String output, int parallelism) {
    Properties settings = topic.properties();
    // It is the longest that brokers allow by default.
    settings.putIfAbsent("transaction.timeout.ms", "900000");
    settings.putIfAbsent("compression.type", "lz4");
    String name = "output " + output + " to " + topic.name();
    KafkaSink<byte[]> sink = KafkaSink.<byte[]>builder()
                                 .setKafkaProducerConfig(settings)
                                 .setRecordSerializer(new TopicSink(topic.name()))
                                 .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                 .setTransactionalIdPrefix(topic.option("transactional_id")
                                         .orElse("whilst-output-" + output + "-" + topic.name()))
                                 .build();
    packed.flatMap(TopicSink::split, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
        .setParallelism(parallelism)
        .sinkTo(sink)
        .name(name)
        .uid("whilst " + name)
        .setParallelism(parallelism);
  }

  private static void split(byte[] packed, Collector<byte[]> messages) {
    for (ByteBuffer in = reader(packed); in.hasRemaining();) {
      int first = in.position();
      in.getLong();
      for (int texts = 0; texts < 2; ++texts) {
        int length = (int) in.getLong();
        in.position(in.position() + length);
      }
      messages.collect(Arrays.copyOfRange(packed, first, in.position()));
    }
  }

  /** Those with no key go to one partition, as a server's do. */
  @Override
  public ProducerRecord<byte[], byte[]> serialize(
      byte[] message, KafkaSinkContext context, Long timestamp) {
    ByteBuffer in = reader(message);
    boolean hasKey = in.getLong() == 0;
    byte[] key = take(in);
    return new ProducerRecord<>(topic, hasKey ? null : 0, hasKey ? key : null, take(in));
  }

  private static ByteBuffer reader(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static byte[] take(ByteBuffer in) {
    byte[] bytes = new byte[(int) in.getLong()];
    in.get(bytes);
    return bytes;
  }
}
