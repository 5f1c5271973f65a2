import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TablePipeline;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Runs views of the script that its argument names, at parallelism 1. Each line of its input is a
 * view and a folder of Nexmark's files, and it answers with the seconds of processor time.
 */
public final class NexmarkBench {
  public static final class SideValue extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    private final HashMap<Long, String> values = new HashMap<>();

    SideValue(Path file) throws IOException {
      for (String line : Files.readAllLines(file)) {
        values.put(Long.parseLong(line.split(",")[0]), line.split(",")[1]);
      }
    }

    public String eval(Long key) {
      return values.get(key);
    }
  }

  public static void main(String[] args) throws Exception {
    String script = Files.readString(Path.of(args[0]));
    OperatingSystemMXBean system =
        (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = requests.readLine()) != null;) {
      String[] words = line.split(" ", 2);
      TablePipeline job = plan(script, words[0], Path.of(words[1]));
      System.gc();
      long before = system.getProcessCpuTime();
      job.execute().await();
      System.out.println("seconds " + (system.getProcessCpuTime() - before) / 1e9);
    }
  }

  private static TablePipeline plan(String script, String view, Path folder) throws IOException {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    // The mini-batches are the benchmark's own. State is on the heap, which is quicker than its
    // RocksDB.
    tables.getConfig()
        .set("parallelism.default", "1")
        .set("pipeline.object-reuse", "true")
        .set("table.exec.mini-batch.enabled", "true")
        .set("table.exec.mini-batch.allow-latency", "2s")
        .set("table.exec.mini-batch.size", "50000");
    tables.createTemporarySystemFunction("side_value", new SideValue(folder.resolve("side.csv")));
    for (String statement : script.replace("FOLDER", folder.toString()).strip().split(";")) {
      tables.executeSql(statement);
    }
    TableDescriptor.Builder sink = view.equals("q10")
        ? TableDescriptor.forConnector("filesystem")
              .format("csv")
              .partitionedBy("dt", "hm")
              .option("path", folder.resolve("flink-q10").toString())
        : TableDescriptor.forConnector("blackhole");
    return tables.from(view).insertInto(sink.build());
  }
}
