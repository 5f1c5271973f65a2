package whilst.flink;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;

/**
 * An input or an output. Its rows have the fields of the wire format: first `$edge`, `start` and
 * `end`, or `time`, as far as its shape has them, and then its columns.
 */
record Stream(String name, Shape shape, boolean isUsed, int mostShares, String place, String format,
    byte[] header, List<String> columns, List<ColumnType> types, Clock clock)
    implements Serializable {
  /** In the order of whilst_shape. */
  enum Shape {
    INTERVALS("start", "end"),
    EDGES("$edge", "start", "end"),
    POINTS("time"),
    TABLE;

    final List<String> fields;

    Shape(String... fields) {
      this.fields = List.of(fields);
    }
  }

  List<String> fieldNames() {
    List<String> names = new ArrayList<>(shape.fields);
    names.addAll(columns);
    return names;
  }

  TypeInformation<Row> rowType() {
    List<TypeInformation<?>> all = new ArrayList<>();
    for (String field : shape.fields) {
      all.add(field.equals("$edge") ? Types.STRING : clock.type.information);
    }
    for (ColumnType type : types) {
      all.add(type.information);
    }
    return Types.ROW_NAMED(
        fieldNames().toArray(String[] ::new), all.toArray(TypeInformation<?>[] ::new));
  }
}
