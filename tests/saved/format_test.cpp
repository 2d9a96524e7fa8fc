// Files of version 1, which every later release must read. Expected values are the files' own numbers.
// They were counted on a made-up Broadwell-EP whose events are clocks. Never write them anew.
#include "count/saved/replay.hpp"
#include "folder.hpp"

namespace pmukit::test {
namespace {

std::string stored(std::string_view name) {
  return must(read_text_file(source_path(format("tests/saved/{}", name))));
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  if (text.find(old) == text.npos) throw std::runtime_error(format("there is no {}", old));
  for (std::size_t at = 0; (at = text.find(old, at)) != text.npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

Result<saved::Counts> load_text(std::string text) {
  return saved::load(*PMUKIT_TRY(saved::open_counts("file", std::move(text))));
}

class Version1 : public InFolder {
 protected:
  void SetUp() override {
    folder_.write("pmukit.counts", runs_);
    folder_.write("intervals", intervals_);
  }
  const std::string runs_ = stored("version1.counts");
  const std::string intervals_ = stored("version1-intervals.counts");
};

TEST_F(Version1, HasItsRunsAndRegions) {
  const StatOutput output = report("");
  const std::vector<Record> faults = output.all("page-faults");
  ASSERT_EQ(faults.size(), 5U);
  EXPECT_EQ(faults[0]["value"], (1362 + 1363) / 2.0);
  EXPECT_EQ(faults[0]["rank"], 0);
  EXPECT_NEAR(faults[0]["elapsed"], (0.021795319 + 0.02436819) / 2, 1e-12);
  EXPECT_EQ(faults[2]["region"], "solve/fill");
  EXPECT_EQ(faults[2]["value"], 1099);
  EXPECT_EQ(faults[2]["max"], 1000);
  EXPECT_EQ(faults[2]["runs"], 2);
  EXPECT_EQ(output.all("memory_bandwidth")[0]["system_wide"], true);
}

TEST_F(Version1, GivesOtherMetricsOfItsMachine) {
  const StatOutput output =
      report("-M 'memory_read_bandwidth,sockets=page-faults/page-faults*#num_packages'");
  const double first = (43704981 + 43693395) * 64e-6 / 0.021795319;
  const double second = (48820781 + 48821418) * 64e-6 / 0.02436819;
  EXPECT_NEAR(output.value("memory_read_bandwidth"), (first + second) / 2, 1e-3);
  EXPECT_EQ(output.value("sockets"), 2);
}

TEST_F(Version1, HasItsIntervals) {
  const std::vector<Record> rates = report("-i intervals --summary -M rate=faults/duration_time").all("rate");
  ASSERT_EQ(rates.size(), 3U);
  EXPECT_EQ(rates[0]["time"], 0.100284643);
  EXPECT_NEAR(rates[0]["value"], 75 / 0.100285945, 1e-6);
  EXPECT_EQ(rates[1]["value"], 0);
  EXPECT_NEAR(rates[2]["value"], 75 / 0.158604287, 1e-6);
}

TEST_F(Version1, IsTheSameAsAnEditorOrALaterReleaseWritesIt) {
  const std::string expected = report("-M tma_retiring").err;
  for (const std::string& text :
       {"\xef\xbb\xbf" + replaced(runs_, "\n", "\r\n"), replaced(runs_, "\n", "\n\n  "),
        replaced(runs_, "\":", "\": "), replaced(runs_, "\"status\":", R"("new":[{"a":1}],"status":)"),
        replaced(runs_, "}\n", "}\n{\"record\":\"new\",\"values\":7}\n"),
        runs_.substr(0, runs_.size() - 1)}) {
    folder_.write("pmukit.counts", text);
    EXPECT_EQ(report("-M tma_retiring").err, expected) << text.substr(0, 80);
  }
}

TEST_F(Version1, CutAnywhereItIsNeverTakenForWhole) {
  for (std::size_t size = 0; size + 1 < intervals_.size(); ++size) {
    const Result<saved::Counts> counts = load_text(intervals_.substr(0, size));
    if (!counts) continue;
    ASSERT_EQ(counts->notes.size(), 1U) << size;
    EXPECT_THAT(counts->notes[0].cause, HasSubstr("no end"));
    if (!counts->totals) continue;
    EXPECT_EQ(counts->totals->values[0].value, 75);
    EXPECT_EQ(counts->totals->exit_status, 125);
  }
  EXPECT_EQ(must(load_text(intervals_)).totals.value_or(Results{.exit_status = -1}).exit_status, 0);
}

TEST_F(Version1, DamageIsRefusedByItsLine) {
  const auto refused = [&](std::string_view old, std::string_view with) {
    return refusal(load_text(replaced(intervals_, old, with))).message();
  };
  EXPECT_THAT(refused("\"version\":1", "\"version\":2"), HasSubstr("newer pmukit"));
  EXPECT_THAT(refused("\"value\":75", "\"value\":\"75\""), ContainsRegex("^file:6: .*'value'"));
  EXPECT_THAT(refused("\"status\":\"exact\",", ""), ContainsRegex("^file:6: .*'status'"));
  EXPECT_THAT(refused("\"raw\":75", "\"raw\":-75"), ContainsRegex("^file:6: .*'raw'"));
  EXPECT_THAT(refused("[{}]", "[{},{}]"), ContainsRegex("^file:6: .*one value for each"));
  EXPECT_THAT(refused("[{}]", R"([{"region":"a"}])"), ContainsRegex("^file:6: .*regions"));
  EXPECT_THAT(refused("\"totals\"}", "\"tot"), ContainsRegex("^file:9: .*no JSON"));
  EXPECT_THAT(refusal(load_text(intervals_ + intervals_)).message(),
              ContainsRegex("^file:11: a second file"));
}

TEST_F(Version1, ALinePastTheLimitIsRefusedUnparsed) {
  const std::string header = intervals_.substr(0, intervals_.find('\n') + 1);
  constexpr std::size_t kMostFields = 10'000'000;
  EXPECT_EQ(refusal(load_text(header + std::string(kMostFields + 1, '['))).kind, ErrorKind::limit);
  EXPECT_THAT(refusal(load_text(header + std::string(100'000, '[') + std::string(100'000, ']') + '\n')).cause,
              HasSubstr("no JSON object"));
}

TEST_F(Version1, ItsTextStaysText) {
  folder_.write("pmukit.counts",
                replaced(replaced(replaced(runs_, "marked", "\\u001b[2J"), "solve", "\\u001b[2J"), "UNC_",
                         "\\u001b[2J"));
  for (const std::string_view layout : {"-v", "-x,", "-j", "--format csv", "--format json"}) {
    const Outcome outcome = shell(format("pmukit stat report {} 2>&1", layout));
    EXPECT_THAT(outcome.out, HasSubstr("[2J"));
    EXPECT_EQ(outcome.out.find('\x1b'), std::string::npos) << layout;
  }
}

TEST_F(Version1, OtherFilesAreRefusedWithARemedy) {
  folder_.write("empty", "");
  folder_.write("words", "Counts for 'true':\n");
  folder_.write("perf.data", std::string("PERFILE2\x68\0\0\0", 12));
  EXPECT_THAT(report("empty").err, HasSubstr("empty: it is empty; save counts with"));
  EXPECT_THAT(report("words").err, HasSubstr("perf stat -x,"));
  EXPECT_THAT(report("perf.data").err, HasSubstr("`pmukit report`"));
  EXPECT_EQ(report("missing").status, 125);
}

}  // namespace
}  // namespace pmukit::test
