package whilst.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * The calls of whilst.h, through bridge.cpp. A handle is a pointer, and text is UTF-8, which JNI's
 * own strings are not. Each throws WhilstException.
 */
final class Native {
  static final long ALWAYS = Long.MIN_VALUE;
  static final long FOREVER = Long.MAX_VALUE;

  interface Describer {
    void onQuery(
        byte[] bytes, boolean countsTicks, boolean isDivisible, byte[] division, byte[] notices);

    /** The texts are the name, the place, the format, the header, and then each field's name. */
    void onStream(
        boolean isInput, boolean isUsed, int shape, int mostShares, byte[] types, byte[][] texts);
  }

  interface ParcelTaker {
    void onParcel(int keyGroup, byte[] parcel);
  }

  interface ResultTaker {
    /** As in Batch. */
    void onEvents(int output, long[] starts, long[] ends, byte[] kinds, long[][] values,
        byte[][] nulls, byte[][] texts);

    void onText(int output, byte[] lines);

    void onCti(int output, long cti);

    /** The kind is 0 for a bad record, 1 for a late one and 2 for an adjusted one. */
    void onReject(int kind, byte[] line);
  }

  // A JVM lets only one class loader load a file, and each job has its own. So each has a copy.
  static {
    try (InputStream library = Native.class.getResourceAsStream("/libwhilst_flink.so")) {
      Path copy = Files.createTempFile("whilst", ".so");
      try {
        Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
        System.load(copy.toString());
      } finally {
        Files.delete(copy);
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private Native() {}

  static String text(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  /** The bridge calls this. */
  private static void fail(boolean isLasting, byte[] message) {
    throw isLasting ? new WhilstException.Lasting(text(message))
                    : new WhilstException(text(message));
  }

  static native void compile(byte[] name, byte[] script, byte[][] flags, Describer describer);

  static native long newRun(byte[] query, int keyGroups, int first, int count);

  static native void freeRun(long run);

  static native void pushParcel(long run, byte[] parcel);

  /** To every input. */
  static native void pushCti(long run, long cti);

  /** The text of an output that has one of NativeTopics's encoders is its packed messages. */
  static native void takeResults(long run, boolean asText, long[] encoders, ResultTaker taker);

  static native long snapshotGroup(long run, int keyGroup);

  static native byte[] snapshotBytes(long snapshot);

  static native void freeSnapshot(long snapshot);

  static native void restoreGroup(long run, int keyGroup, byte[] state);

  static native long newRouter(byte[] query, int keyGroups);

  static native void freeRouter(long router);

  /** As in Batch. Only the first `size` rows of each array count. */
  static native void route(long router, int input, int size, long[] starts, long[] ends,
      byte[] kinds, long[][] values, byte[][] nulls, byte[][] texts);

  static native void endInput(long router, int input);

  static native void setShare(long router, int input, int share, int shares);

  /** Returns the files' CTI, and how many records have been sent. */
  static native long[] read(long router, int records);

  static native void takeParcels(long router, ParcelTaker taker);

  static native byte[] saveRouter(long router);

  static native void restoreRouter(long router, byte[] state);
}
