package whilst.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** The ready job's command line. Those flags that are not its own are for the compiler. */
final class JobArguments {
  static final String USAGE = String.join("\n",
      "flink run whilst-flink.jar (SCRIPT | -q SQL) [-i NAME=PLACE]... [-o [NAME=]PLACE]... "
          + "[flags]",
      "",
      "  --with NAME.OPTION=VALUE, --set NAME=VALUE, --format, --shape, --time-format, --sorted",
      "                     as for `whilst run`",
      "  --rejects FOLDER   where late and bad records go",
      "  --key-groups N     the most that the job can be scaled out to (default: 24)",
      "  --rate N           the most records to read from files in a second", "");

  String name;
  String script;
  String rejects;
  int keyGroups = QueryBuilder.USUAL_KEY_GROUPS;
  long rate = Long.MAX_VALUE;
  final List<String> flags = new ArrayList<>();

  JobArguments(String[] arguments) {
    Iterator<String> rest = List.of(arguments).iterator();
    while (rest.hasNext()) {
      String argument = rest.next();
      int equals = argument.indexOf('=');
      if (!argument.startsWith("-")) {
        setScript(argument, read(argument));
      } else if (argument.equals("--sorted")) {
        flags.add(argument);
      } else if (argument.startsWith("--") && equals > 0) {
        take(argument.substring(0, equals), argument.substring(equals + 1));
      } else if (rest.hasNext()) {
        take(argument, rest.next());
      } else {
        throw new WhilstException(
            String.format("the flag `%s` has no value%n%n%s", argument, USAGE));
      }
    }
    if (script == null) {
      throw new WhilstException("give a script's file, or SQL with -q\n\n" + USAGE);
    }
  }

  private void take(String flag, String value) {
    try {
      switch (flag) {
        case "-q", "--query" -> setScript("query", value);
        case "--rejects" ->
          rejects = value.contains("://") ? value : Path.of(value).toAbsolutePath().toString();
        case "--key-groups" -> keyGroups = Integer.parseInt(value);
        case "--rate" -> rate = Long.parseLong(value);
        case "-i", "--input", "-o", "--output", "--with", "--set", "--format", "--shape",
            "--time-format" ->
          flags.addAll(List.of(flag, value));
        default ->
          throw new WhilstException(String.format(
              "there is no flag `%s` here; Flink's own go before the jar%n%n%s", flag, USAGE));
      }
    } catch (NumberFormatException error) {
      throw new WhilstException(
          String.format("%s needs a whole number, and not `%s`", flag, value));
    }
  }

  private void setScript(String newName, String text) {
    if (script != null) {
      throw new WhilstException(
          String.format("there are two scripts, `%s` and `%s`", name, newName));
    }
    name = newName;
    script = text;
  }

  private static String read(String file) {
    try {
      return Files.readString(Path.of(file));
    } catch (IOException error) {
      throw new WhilstException(String.format("cannot read the script %s: %s", file, error));
    }
  }
}
