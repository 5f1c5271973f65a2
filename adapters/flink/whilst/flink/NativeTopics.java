package whilst.flink;

/**
 * The calls of topics.cpp, which Native loads. Messages are packed as docs/formats.md says: a
 * number is eight bytes with the lowest first, and a text is its length and its bytes.
 */
final class NativeTopics {
  private NativeTopics() {}

  /** Names and values in turn, as Topic takes them. There are none if it is no topic. */
  static native byte[][] describe(byte[] query, boolean isInput, int number);

  /** The router must outlive it. */
  static native long newDecoder(long router, int input);

  /**
   * Makes the router's parcels of messages, and returns by partition the CTI that they give. Each
   * is its partition, offset and timestamp, 1 if it has a key, the key, the value, the number of
   * its headers, and for each of those its name, 1 if it has a value, and the value.
   */
  static native long[] route(long decoder, byte[] messages, int size);

  static native void freeDecoder(long decoder);

  /** Each of its messages is 0 if it has a key and otherwise 1, the key and the value. */
  static native long newEncoder(long run, int output);

  static native void freeEncoder(long encoder);
}
