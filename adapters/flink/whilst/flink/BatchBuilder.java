package whilst.flink;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Collects an input's rows as columns. */
final class BatchBuilder {
  private static final int MOST_ROWS = 16_384;
  private static final int MOST_TEXT_BYTES = 4 << 20;

  private final Stream input;
  private final ColumnType[] types;
  private final long[] starts = new long[MOST_ROWS];
  private final long[] ends;
  private final byte[] kinds;
  private final long[][] values;
  private final byte[][] nulls;
  private final ByteArrayOutputStream[] texts;
  private int size;
  private long textBytes;

  BatchBuilder(Stream input) {
    this.input = input;
    types = input.types().toArray(ColumnType[] ::new);
    ends = input.shape() == Stream.Shape.POINTS ? null : new long[MOST_ROWS];
    kinds = input.shape() == Stream.Shape.EDGES ? new byte[MOST_ROWS] : null;
    values = new long[types.length][MOST_ROWS + 1];
    nulls = new byte[types.length][MOST_ROWS];
    texts = new ByteArrayOutputStream[types.length];
    Arrays.setAll(texts, column -> types[column].isText() ? new ByteArrayOutputStream() : null);
  }

  boolean isEmpty() {
    return size == 0;
  }

  boolean isFull() {
    return size == MOST_ROWS || textBytes >= MOST_TEXT_BYTES;
  }

  void add(Row row) {
    // A change has no time of its own, and to pass over it would leave the results wrong.
    if (row.getKind() != RowKind.INSERT) {
      throw new WhilstException.Lasting(String.format(
          "input `%s` takes only insertions, and not %s; end an event with an end edge instead",
          input.name(), row));
    }
    int first = input.shape().fields.size();
    try {
      if (row.getArity() != first + types.length) {
        throw new IllegalArgumentException("it has " + row.getArity() + " fields");
      }
      addLifetime(row);
      for (int column = 0; column < types.length; ++column) {
        addValue(column, row.getField(first + column));
      }
    } catch (ArithmeticException | ClassCastException | IllegalArgumentException error) {
      throw new WhilstException.Lasting(String.format("input `%s` takes a %s, and not %s: %s",
          input.name(), input.rowType(), row, error.getMessage()));
    }
    ++size;
  }

  private void addLifetime(Row row) {
    if (input.shape() == Stream.Shape.TABLE) {
      return;
    }
    int start = kinds == null ? 0 : 1;
    if (kinds != null) {
      kinds[size] = kindOf(row.getField(0));
    }
    starts[size] = input.clock().timeOf(row.getField(start), Native.ALWAYS);
    if (ends != null) {
      ends[size] = input.clock().timeOf(row.getField(start + 1), Native.FOREVER);
    }
  }

  private static byte kindOf(Object edge) {
    if (edge == null) {
      return Batch.INTERVAL;
    }
    return switch ((String) edge) {
      case "start" -> Batch.START_EDGE;
      case "end" -> Batch.END_EDGE;
      default -> throw new IllegalArgumentException("`$edge` is \"start\", \"end\" or null");
    };
  }

  private void addValue(int column, Object value) {
    nulls[column][size] = (byte) (value == null ? 1 : 0);
    if (texts[column] == null) {
      values[column][size] = value == null ? 0 : types[column].toWord(value);
      return;
    }
    if (value != null) {
      byte[] text = types[column].toText(value);
      texts[column].writeBytes(text);
      textBytes += text.length;
    }
    values[column][size + 1] = texts[column].size();
  }

  /** Leaves it empty. */
  void sendTo(long router, int inputNumber) {
    byte[][] bytes = new byte[texts.length][];
    for (int column = 0; column < texts.length; ++column) {
      if (texts[column] != null) {
        bytes[column] = texts[column].toByteArray();
        texts[column].reset();
      }
    }
    Native.route(router, inputNumber, size, starts, ends, kinds, values, nulls, bytes);
    size = 0;
    textBytes = 0;
  }
}
