package whilst.flink;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Some of one input's files, and the state of their router, which is empty at first. */
record FileShare(int input, int number, int count, byte[] state) implements SourceSplit {
  /** In version 1 there was one split, with all the files of this and every other input. */
  static final int EVERY_INPUT = -1;

  private static final int VERSION = 2;
  private static final int HEAD_BYTES = 3 * Integer.BYTES;

  @Override
  public String splitId() {
    return input + "/" + number;
  }

  FileShare with(byte[] newState) {
    return new FileShare(input, number, count, newState);
  }

  private ByteBuffer putHead(ByteBuffer out) {
    return out.putInt(input).putInt(number).putInt(count);
  }

  private static FileShare takeHead(ByteBuffer in) {
    return new FileShare(in.getInt(), in.getInt(), in.getInt(), new byte[0]);
  }

  static final class Serializer implements SimpleVersionedSerializer<FileShare> {
    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(FileShare share) {
      return share.putHead(ByteBuffer.allocate(HEAD_BYTES + share.state.length))
          .put(share.state)
          .array();
    }

    @Override
    public FileShare deserialize(int version, byte[] bytes) {
      if (version == 1) {
        return new FileShare(EVERY_INPUT, 0, 1, bytes);
      }
      return takeHead(ByteBuffer.wrap(bytes))
          .with(Arrays.copyOfRange(bytes, HEAD_BYTES, bytes.length));
    }
  }

  /** For those that no reader has been given yet. Version 1 had none. */
  static final class ListSerializer implements SimpleVersionedSerializer<List<FileShare>> {
    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(List<FileShare> shares) {
      ByteBuffer out = ByteBuffer.allocate(HEAD_BYTES * shares.size());
      shares.forEach(share -> share.putHead(out));
      return out.array();
    }

    @Override
    public List<FileShare> deserialize(int version, byte[] bytes) {
      List<FileShare> shares = new ArrayList<>();
      for (ByteBuffer in = ByteBuffer.wrap(bytes); in.hasRemaining();) {
        shares.add(takeHead(in));
      }
      return shares;
    }
  }
}
