// Samples, blocks and splits, against inference from whole files and one record at a time.

#include <fmt/format.h>

#include "adapters/batch/batch_job.hpp"
#include "engine/text/json.hpp"
#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

/// A log as programs write them, in which now and then a value or a whole line is odd.
class UntidyLog {
 public:
  /// One line in about `rarity` is odd.
  UntidyLog(Random& random, bool is_json, std::int64_t rarity)
      : random_(random),
        is_json_(is_json),
        rarity_(rarity),
        end_(random.one_in(3) ? "\r\n" : "\n"),
        space_(random.one_in(3) ? " " : ""),
        zone_(random.among({"Z", "", "+05:30", ".25Z"})) {}

  /// They begin at that second.
  std::string lines(int first, int count) {
    std::string text = is_json_ ? "" : fmt::format("time,{0}n,{0}x,{0}s,{0}o{1}", space_, end_);
    for (int second = first; second < first + count; ++second) {
      std::string own = line(second, second > first + 100);
      if (second > first + 100 && random_.one_in(3 * rarity_))
        own[random_.index(own.size())] =
            random_.among({' ', 'N', '"', '}', ',', '\n', '\\', '\xFF'});
      text += own + end_;
    }
    return text;
  }

 private:
  using Fields = std::vector<std::pair<std::string, std::string>>;

  std::string quoted(std::string_view text) const {
    if (is_json_) return json_string(text);
    std::string field = "\"";
    for (const char c : text) field.append(c == '"' ? 2 : 1, c);
    return field + '"';
  }

  std::string line(int second, bool may_be_odd) {
    const std::string time = fmt::format("2026-03-01T{:02}:{:02}:{:02}{}", second / 3600,
                                         second / 60 % 60, second % 60, zone_);
    const std::string object =
        random_.among({R"({"a":[1,-2.5e3,{}],"b":"x\"y"})", R"({"a": null, "b": [true]})",
                       R"({"a":1,"a":2})", R"(["\u00e9\ud83d\ude00\/"])"});
    Fields fields = {{"time", is_json_ ? quoted(time) : time},
                     {"n", std::to_string(random_.below(1000) - 100)},
                     {"x", fmt::format("{}.{}", random_.below(50) - 5, random_.below(100))},
                     {"s", quoted(random_.among({"a long enough text, with a comma in it",
                                                 "say \"é\"", "two\nlines", ""}))},
                     {"o", is_json_ ? object : quoted(object)}};
    if (is_json_ && random_.one_in(10)) random_.shuffle(fields);
    if (is_json_ && fields.back().first != "time" && random_.one_in(10)) fields.pop_back();
    if (may_be_odd && random_.one_in(rarity_)) make_odd(fields[random_.index(fields.size())]);
    std::string text;
    for (const auto& [name, value] : fields) {
      text += text.empty() ? "" : "," + space_;
      text += is_json_ ? fmt::format("\"{}\":{}{}", name, space_, value) : value;
    }
    return is_json_ ? '{' + text + '}' : text;
  }

  void make_odd(Fields::value_type& field) {
    if (is_json_ && random_.one_in(5)) {
      field.first = random_.among({"N", "n", "later", "start", "$cti", "$id", "\\u006e"});
      return;
    }
    field.second = random_.among({"",
                                  "-0",
                                  "007",
                                  "1.5",
                                  "1.200",
                                  "1e3",
                                  "null",
                                  "NA",
                                  "true",
                                  "x",
                                  " 4",
                                  "\"\"",
                                  "\"7\"",
                                  "\"1,5\"",
                                  R"("\ud83d")",
                                  "\"",
                                  "[1]",
                                  "'=1",
                                  "9223372036854775807",
                                  "9223372036854775808",
                                  "0.12345678901234567",
                                  "1\r",
                                  "1,2",
                                  "\"2026-03-01T00:00:61Z\""});
  }

  Random& random_;
  bool is_json_;
  std::int64_t rarity_;
  std::string end_;
  std::string space_;
  std::string zone_;
};

class Text : public Served {
 protected:
  /// The results, and then all that was said.
  std::string run(const std::string& input, std::size_t batch_size, std::size_t threads,
                  const std::string& output, const std::string& query = "SELECT * FROM e") {
    const std::string script =
        fmt::format("{}; CREATE OUTPUT o TO '{}' WITH (sorted = true) AS {}", input, output, query);
    std::string said;
    const auto on_reject = [&](const Reject& reject) {
      said += fmt::format("{} in {}\n", reject.message(), reject.text);
    };
    // A batch of 8 is too small for a block.
    const BatchSetup setup{.observer = {[](const std::string& /*notice*/) {}},
                           .threads = threads,
                           .sample_events = batch_size > 8 ? 64 : SIZE_MAX};
    run_batch({"query", script, path("")}, {}, setup,
              {.batch_size = batch_size,
               .rejects = sql::Name{path("rejects"), {}},
               .on_reject = on_reject});
    return read(output) + said;
  }

  std::string outcome(const std::string& input, std::size_t batch_size, std::size_t threads,
                      const std::string& query) {
    try {
      return run(input, batch_size, threads, "o.jsonl", query);
    } catch (const Error& error) {
      return error.what();
    }
  }

  /// Returns how many lines there are.
  std::size_t expect_same_in_every_way(const std::string& input, const std::string& query) {
    SCOPED_TRACE(input + "; " + query);
    const std::string expected = outcome(input, 8, 1, query);
    const std::string quick = outcome(input, 500, 3, query);
    const auto at =
        static_cast<std::size_t>(std::ranges::mismatch(expected, quick).in1 - expected.begin());
    const std::size_t line = expected.rfind('\n', at) + 1;
    EXPECT_EQ(quick.substr(std::min(line, quick.size()), 400), expected.substr(line, 400));
    return count_in(expected, "\n");
  }
};

class UntidyText : public Text, public testing::WithParamInterface<int> {};

TEST_P(UntidyText, IsReadAlikeInEveryWay) {
  Random random(static_cast<std::uint64_t>(GetParam()));
  const bool is_json = GetParam() % 2 == 1;
  const std::string extension = is_json ? ".jsonl" : ".csv";
  UntidyLog log(random, is_json, random.among({100, 3000, 20'000}));
  write("e1" + extension, log.lines(0, 14'000));
  write("e2" + extension, log.lines(random.among({9000, 14'000}), 3000));
  shell("gzip -1k e1" + extension);
  const std::string columns = random.among({"", "", "(n INT, x DOUBLE, s STRING, o JSON)"});
  const std::string place =
      random.among({"e1" + extension, "e?" + extension, "e1" + extension + ".gz"});
  const std::string options =
      random.among({"", ", delay = 1h", ", time = trim(time)", ", time_zone = 'Europe/Oslo'"});
  const std::string input = fmt::format(
      "CREATE INPUT e {} FROM '{}' WITH (on_error = skip, late = drop{})", columns, place, options);
  EXPECT_GT(expect_same_in_every_way(input, random.among({"SELECT n, x, s, o FROM e",
                                                          R"(SELECT x, s, "$file" FROM e)"})),
            1000);
}

INSTANTIATE_TEST_SUITE_P(Seeds, UntidyText, testing::Range(0, 24));

TEST_F(Text, RowsWithNoQuotesAreReadAlike) {
  for (const std::string end : {"\n", "\r\n"}) {
    const std::string usual = repeated("1,20,3,x" + end, 150);
    for (const char* odd :
         {"", ",,,", " , , , ", "1,20,3", "1,20\n3,x", "1,20\r3,x", "1,20,3,x,y", "1,20,3,x\n",
          "1,20,,", "1,,3,x", "1,20,3,'=1", "1,20,3,\"a,b\"", "1,20,-3,é", "1,20,03,x",
          "1,9223372036854775807,3,x", "9223372036854775807,,3,x", "1,20,123456789012,x"}) {
      write("e.csv", fmt::format("start,end,n,s{0}{1}{2}{0}{1}", end, usual, odd));
      EXPECT_GE(expect_same_in_every_way(
                    "CREATE INPUT e (n INT, s STRING) FROM 'e.csv' WITH (on_error = skip)",
                    "SELECT n, s FROM e"),
                300)
          << odd;
    }
  }
}

TEST_F(Text, ALateValueOrFieldGivesWhatInferenceFromTheWholeDoes) {
  const std::string usual =
      repeated(R"({"time":1,"i":1,"d":1.5,"b":true,"s":"a","t":"2026-01-01","u":null})"
               "\n",
               1500);
  for (const std::string late :
       {R"("i":1.0)", R"("i":"7")", R"("i":9223372036854775808)", R"("d":0.12345678901234567891)",
        R"("d":"NaN")", R"("b":1)", R"("s":{})", R"("t":5)", R"("u":2)", R"("I":2.5)", R"("new":3)",
        R"("start":2,"end":9)"}) {
    write("e.jsonl", fmt::format("{}{{\"time\":2,{}}}\n", usual, late));
    for (const char* query :
         {"SELECT * FROM e", "SELECT i, s FROM e", "SELECT u + 1 AS v FROM e", "SELECT new FROM e"})
      expect_same_in_every_way("CREATE INPUT e FROM 'e.jsonl'", query);
  }
}

TEST_F(Text, ARunThatStartsAgainShowsEverythingOnce) {
  // The results of the longer file are more than is held back.
  for (const int rows : {20'000, 300'000}) {
    write("e.csv", "time,v\nx,1\n" + repeated("1,2\n", static_cast<std::size_t>(rows)) + "2,0.5\n");
    const std::string run =
        "whilst run -q 'SELECT v FROM e' -i e=e.csv --with e.on_error=skip --shape point ";
    const std::string results =
        fmt::format("{} {{\"time\":1,\"v\":2.0}}\n1 {{\"time\":2,\"v\":0.5}}\n", rows);
    const std::string counted = " | uniq -c | sed 's/^ *//'";
    EXPECT_EQ(shell(fmt::format("{}2>notices{}", run, counted)), results);
    EXPECT_EQ(count_in(read("notices"), "e.csv:2"), 1);
    EXPECT_EQ(
        shell(fmt::format("rm -f p; mkfifo p; {}-o p 2>notices & cat p{}; wait", run, counted)),
        results);
  }
}

TEST_F(Text, AFaultFarIntoALongFileIsToldWithItsLine) {
  const std::string rows = repeated("1,\"some text that makes the row longer\"\n", 60'000);
  write("e.csv", "time,s\n" + rows + "x,y\n" + rows);
  EXPECT_THAT(outcome("CREATE INPUT e FROM 'e.csv'", 500, 3, "SELECT s FROM e"),
              HasSubstr("e.csv:60002"));
  write("f.csv", "time,s\n" + rows);
  shell("gzip -1 <f.csv | head -c -2000 >f.csv.gz");
  expect_same_in_every_way("CREATE INPUT e FROM 'f.csv.gz'", "SELECT s FROM e");
}

TEST_F(Text, LinesWithComputedTimesAreReadAlike) {
  std::string text;
  for (int i = 0; i < 30'000; ++i) {
    text += i % 9000 == 8999
                ? "no time here\n"
                : fmt::format("10.0.0.{} - - [02/Mar/2026:10:{:02}:{:02} +0100] \"GET /\"\n", i % 7,
                              i / 600, i / 10 % 60);
  }
  write("e.log", text);
  const std::string input =
      R"(CREATE INPUT e FROM 'e.log' WITH (format = 'lines', on_error = skip, time = regexp_extract(line, '\[([^]]+)', 1)))";
  EXPECT_EQ(expect_same_in_every_way(input, "SELECT line FROM e"), 30'000);
}

TEST_F(Text, TheTypesAreInferredFromTheLastRecordOfALongFile) {
  std::string text = "time,a,b,c\n";
  for (int i = 0; i < 5000; ++i) text += fmt::format("{},1,2,3\n", i);
  write("e.csv", text + "5000,1.5,02,3\n" + text.substr(text.find("4000,")));
  EXPECT_THAT(run("CREATE INPUT e FROM 'e.csv'", 2048, 2, "o.jsonl"),
              testing::StartsWith(R"({"start":0,"end":1,"a":1.0,"b":"2","c":3})"));
}

TEST_F(Text, ABlockPassesOverBlankRowsAndReadsTheLastOfTwoSpellings) {
  const std::string rows = repeated("1,1,2\n", 500);
  write("e.csv", "time,Ab,AB\n" + rows + " , , \n" + rows);
  EXPECT_EQ(count_in(run("CREATE INPUT e FROM 'e.csv'", 64, 2, "o.jsonl"), R"("Ab":1,)"), 1000);
  EXPECT_EQ(count_in(run("CREATE INPUT e (ab INT) FROM 'e.csv'", 64, 2, "o.jsonl"), R"("ab":2})"),
            1000);
}

TEST_F(Text, AFailureToWriteOnAnotherThreadFailsTheRun) {
  write("e.csv", "time,v\n" + repeated("1,2\n", 100'000));
  EXPECT_THAT([&] { run("CREATE INPUT e FROM 'e.csv'", 2048, 2, "/dev/full"); },
              throws<RunError>("No space left"));
}

}  // namespace
}  // namespace whilst::test
