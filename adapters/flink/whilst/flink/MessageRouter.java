package whilst.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/** Collects an input's messages, and has the engine make parcels of them. */
final class MessageRouter {
  private static final int FULL_BYTES = 2 << 20;

  private final KeyGroups groups;
  private final boolean readsHeaders;
  private final long router;
  private final long decoder;
  private ByteBuffer packed = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);

  MessageRouter(Query query, int input, KeyGroups groups) {
    this.groups = groups;
    readsHeaders = query.inputs.get(input).columns().contains("$headers");
    router = Native.newRouter(query.bytes, groups.count());
    decoder = NativeTopics.newDecoder(router, input);
  }

  boolean isFull() {
    return packed.position() >= FULL_BYTES;
  }

  void add(ConsumerRecord<byte[], byte[]> message) {
    makeRoom(3 * Long.BYTES);
    packed.putLong(message.partition()).putLong(message.offset()).putLong(message.timestamp());
    putOptional(message.key());
    put(message.value());
    Header[] headers = readsHeaders ? message.headers().toArray() : new Header[0];
    put(headers.length);
    for (Header header : headers) {
      put(header.key().getBytes(UTF_8));
      putOptional(header.value());
    }
  }

  /** Returns the CTI that the messages give each partition, as far as the highest among them. */
  long[] sendTo(SourceOutput<Tuple2<Integer, byte[]>> output) {
    if (packed.position() == 0) {
      return new long[0];
    }
    long[] ctis = NativeTopics.route(decoder, packed.array(), packed.position());
    packed.clear();
    Native.takeParcels(router, (group, parcel) -> output.collect(groups.address(group, parcel)));
    return ctis;
  }

  void close() {
    NativeTopics.freeDecoder(decoder);
    Native.freeRouter(router);
  }

  private void putOptional(byte[] bytes) {
    put(bytes == null ? 0 : 1);
    put(bytes);
  }

  private void put(byte[] bytes) {
    put(bytes == null ? 0 : bytes.length);
    if (bytes != null) {
      makeRoom(bytes.length);
      packed.put(bytes);
    }
  }

  private void put(long number) {
    makeRoom(Long.BYTES);
    packed.putLong(number);
  }

  private void makeRoom(int bytes) {
    if (packed.remaining() < bytes) {
      packed = ByteBuffer.allocate(2 * packed.capacity() + bytes)
                   .order(ByteOrder.LITTLE_ENDIAN)
                   .put(packed.flip());
    }
  }
}
