package whilst.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** In the order of whilst_type, each with the Java class of its values. */
enum ColumnType {
  NULL(Types.STRING),
  BOOL(Types.BOOLEAN),
  INT(Types.LONG),
  TIMESTAMP(Types.INSTANT),
  /** In nanoseconds, since Flink has no serializer of its own for a Duration. */
  DURATION(Types.LONG),
  DOUBLE(Types.DOUBLE),
  STRING(Types.STRING),
  JSON(Types.STRING),
  UUID(Types.STRING),
  DECIMAL(Types.BIG_DEC);

  private static final long BILLION = 1_000_000_000L;
  /** As in a file, any time in the year 9999 stands for never. */
  private static final Instant START_OF_9999 = Instant.parse("9999-01-01T00:00:00Z");
  private static final Instant NEVER = Instant.parse("9999-12-31T00:00:00Z");

  final TypeInformation<?> information;

  ColumnType(TypeInformation<?> information) {
    this.information = information;
  }

  boolean isText() {
    return compareTo(STRING) >= 0;
  }

  /**
   * Throws ClassCastException for a value of another class, and ArithmeticException past the
   * range.
   */
  long toWord(Object value) {
    return switch (this) {
      case BOOL -> (Boolean) value ? 1 : 0;
      case TIMESTAMP -> nanosecondsOf((Instant) value);
      case DOUBLE -> Double.doubleToRawLongBits(((Number) value).doubleValue());
      default -> value instanceof Integer small ? small.longValue() : (Long) value;
    };
  }

  Object fromWord(long word) {
    return switch (this) {
      case BOOL -> word != 0;
      case TIMESTAMP -> instantOf(word);
      case DOUBLE -> Double.longBitsToDouble(word);
      default -> word;
    };
  }

  private static long nanosecondsOf(Instant time) {
    return time.isBefore(START_OF_9999) ? Duration.between(Instant.EPOCH, time).toNanos()
                                        : Native.FOREVER;
  }

  private static Instant instantOf(long nanoseconds) {
    return nanoseconds == Native.FOREVER
        ? NEVER
        : Instant.ofEpochSecond(nanoseconds / BILLION, nanoseconds % BILLION);
  }

  byte[] toText(Object value) {
    return (this == DECIMAL ? ((BigDecimal) value).toPlainString() : (String) value)
        .getBytes(UTF_8);
  }

  Object fromText(String text) {
    return this == DECIMAL ? new BigDecimal(text) : text;
  }
}
