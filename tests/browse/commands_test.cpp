// list, encode, decode and explain, run as a user runs them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::vector<json> objects_of(const Outcome& outcome) {
  std::vector<json> objects;
  for (const std::string_view line : split(outcome.out, '\n')) objects.push_back(json::parse(line));
  return objects;
}

std::vector<json> query(std::vector<std::string> words) {
  words.insert(words.end(), {"--format", "json"});
  return objects_of(run_pmukit(words));
}

TEST(Encode, GivesTheContractsFieldsAndGoesOnAfterAFailure) {
  const Outcome outcome =
      run_pmukit({"encode", "--cpu", "haswell", "--format", "json", "-", "cycles"},
                 "\xef\xbb\xbfL2_RQSTS.MISS:u\r\n\r\n# a comment\r\nnope,UNC_CBO_CACHE_LOOKUP.ES\r\n");
  EXPECT_EQ(outcome.status, 1);
  const std::vector<json> rows = objects_of(outcome);
  ASSERT_EQ(rows.size(), 4U);
  const json expected = {
      {"spec", "L2_RQSTS.MISS:u"}, {"name", "L2_RQSTS.MISS"}, {"pmu", "cpu"},     {"type", 4},
      {"config", "0x3f24"},        {"config1", "0x0"},        {"config2", "0x0"}, {"exclude_user", false},
      {"exclude_kernel", true}};
  for (const auto& field : expected.items()) EXPECT_EQ(rows[0].at(field.key()), field.value()) << field.key();
  EXPECT_EQ(rows[1].at("spec"), "nope");
  EXPECT_THAT(rows[1].at("error").get<std::string>(), HasSubstr("unknown event"));
  EXPECT_TRUE(rows[2].at("type").is_null());
  EXPECT_EQ(rows[3].at("native_config"), "0x3c");
}

TEST(Encode, KeepsUsersTextAsText) {
  EXPECT_EQ(query({"encode", "software/config=3,name='a\"b\\\x1b'/"}).at(0).at("label"), "a\"b\\\x1b");
  EXPECT_THAT(run_pmukit({"encode", "--format", "csv", "=1+\"2\""}).out, HasSubstr("\n\"'=1+\"\"2\"\"\","));
  EXPECT_THAT(run_pmukit({"encode", "\x1b[2J"}).err, Not(HasSubstr("\x1b")));
}

TEST(Encode, RespellsOneALine) {
  const Outcome outcome =
      run_pmukit({"encode", "--cpu", "haswell", "--as", "ocount", "r3f24:u", "r2003f24", "cycles"});
  EXPECT_EQ(outcome.out, "L2_RQSTS:MISS:0:1\ncycles\n");
  EXPECT_THAT(outcome.err, HasSubstr("no way to write cmask=2"));
  EXPECT_EQ(outcome.status, 1);
}

TEST(List, MarksRefusedEventsAndDroppedMetrics) {
  EXPECT_EQ(query({"list", "--cpu", "zen5", "ls_tlb_flush.all"}).at(0).at("refused"), true);
  const json metric = query({"list", "--metrics", "--cpu", "zen5", "all_tlbs_flushed"}).at(0);
  EXPECT_THAT(metric.at("dropped").get<std::string>(), HasSubstr("erratum 1569"));
}

TEST(Explain, GivesAMetricsFormulaEventsAndMeaning) {
  const json ipc = query({"explain", "--cpu", "haswell", "ipc"}).at(0);
  EXPECT_EQ(ipc.at("formula"), "instructions / cycles");
  EXPECT_EQ(ipc.at("events"), json({"instructions", "cycles"}));
  const Outcome node = run_pmukit({"explain", "--cpu", "skylake", "frontend_bound"});
  EXPECT_EQ(node.status, 0);
  EXPECT_THAT(node.out, AllOf(HasSubstr("IDQ_UOPS_NOT_DELIVERED.CORE"), HasSubstr("Meaning"),
                              HasSubstr("pmukit record -g -e FRONTEND_RETIRED.LATENCY_GE_4")));
}

TEST(Encode, SaysWhenACodeIsUnverified) {
  const std::vector<json> doubtful = query({"list", "--cpu", "knc", "unverified"});
  ASSERT_EQ(doubtful.size(), 4U);
  EXPECT_THAT(run_pmukit({"encode", "--cpu", "knc", doubtful[0].at("name")}).err, HasSubstr("unverified"));
}

TEST(Commands, BadUsageAndUnreadableInputGiveStatus2) {
  const Scratch folder;
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"encode"},
                                             {"encod", "cs"},
                                             {"encode", "--frmat", "json", "cs"},
                                             {"encode", "--cpu", "nope", "cs"},
                                             {"encode", "--dialect", "nope", "cs"},
                                             {"list", "--sysroot", folder.path("nope")},
                                             {"list", "--pmus", "--cpus"},
                                             {"list", "--catalog", folder.write("text", "no catalog")},
                                             {"decode"},
                                             {"explain"},
                                             {"snapshot"}}) {
    const Outcome outcome = run_pmukit(words);
    EXPECT_EQ(outcome.status, 2) << join(words, " ");
    EXPECT_THAT(outcome.err, HasSubstr("; ")) << "no remedy for " << join(words, " ");
  }
}

TEST(List, FindsByWordsAndByGlob) {
  const auto names = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"list", "--cpu", "haswell"});
    std::vector<std::string> found;
    for (const json& row : query(words)) found.push_back(row.at("name"));
    return found;
  };
  EXPECT_THAT(names({"l2_rqsts.rfo_*"}), testing::ElementsAre("L2_RQSTS.RFO_HIT", "L2_RQSTS.RFO_MISS"));
  EXPECT_THAT(names({"Miss", "requests that"}),
              AllOf(testing::Contains("L2_RQSTS.MISS"), Not(testing::Contains("cycles"))));
  EXPECT_THAT(names({"no-such-words"}), testing::IsEmpty());
}

TEST(List, EveryNameThatItShowsEncodes) {
  for (const char* cpu : {"haswell", "broadwellx", "alderlake", "amdzen4", "power9", "neoverse-v1", "knc"}) {
    std::string names;
    for (const json& row : query({"list", "--cpu", cpu})) names += row.at("name").get<std::string>() + '\n';
    EXPECT_GT(names.size(), 1000U) << cpu;
    const Outcome outcome = run_pmukit({"encode", "--cpu", cpu, "-"}, names);
    EXPECT_EQ(outcome.status, 0) << cpu << ": " << outcome.err.substr(0, 1000);
  }
}

TEST(List, ShowsCorrectedFormulas) {
  const json metric =
      query({"list", "--cpu", "skylakex", "--metrics", "numa_reads_addressed_to_local_dram"}).at(0);
  EXPECT_THAT(metric.at("formula").get<std::string>(), HasSubstr("config1\\=0x4043200000000@"));
}

TEST(List, EndsQuietlyOnAClosedPipe) {
  EXPECT_EQ(run_shell("$PMUKIT list --cpu skylakex | head -1 >/dev/null").err, "");
}

TEST(Decode, NamesACodeWithItsModifiers) {
  const json row = query({"decode", "--cpu", "haswell", "0x2803f24"}).at(0);
  EXPECT_EQ(row.at("name"), "L2_RQSTS.MISS");
  EXPECT_EQ(row.at("fields"), (json{{"event", "0x24"}, {"umask", "0x3f"}, {"inv", "0x1"}, {"cmask", "0x2"}}));
  EXPECT_EQ(query({"encode", "--cpu", "haswell", row.at("spec")}).at(0).at("config"), "0x2803f24");
  // A register's value: enabled, interrupting, user mode only.
  EXPECT_EQ(query({"decode", "--cpu", "haswell", "513f24"}).at(0).at("spec"), "L2_RQSTS.MISS:u");
  EXPECT_EQ(query({"decode", "--cpu", "broadwellx", "--pmu", "imc", "r304"}).at(0).at("pmu"), "uncore_imc");
  EXPECT_THAT(run_pmukit({"decode", "--cpu", "haswell", "0x3a1"}).out,
              AllOf(HasSubstr("PORT_0"), HasSubstr("PORT_1")));
  EXPECT_EQ(run_pmukit({"decode", "--cpu", "haswell", "0xfe"}).status, 1);
}

TEST(Explain, SaysWhatAGenericEventReallyCounts) {
  EXPECT_THAT(run_pmukit({"explain", "dTLB-stores", "--cpu", "bonnell"}).out,
              AllOf(HasSubstr("L1D_CACHE.ST"), HasSubstr("0x2240"), HasSubstr("really an L1D count")));
  EXPECT_EQ(query({"explain", "--cpu", "bonnell", "node-loads"}).at(0).at("works"), false);
}

TEST(Explain, ShowsWhereSourcesDisagreeAndTheErrata) {
  const json about = query({"explain", "--cpu", "haswell", "L2_RQSTS.DEMAND_DATA_RD_HIT"}).at(0);
  ASSERT_EQ(about.at("sources").size(), 2U);
  EXPECT_EQ(about["sources"][0].at("config"), "0xc124");
  EXPECT_EQ(about["sources"][1].at("config"), "0x4124");
  EXPECT_THAT(about.at("notes").dump(), HasSubstr("HSD78"));
  EXPECT_EQ(about.at("spellings").at("ocount"), "L2_RQSTS:DEMAND_DATA_RD_HIT");
  EXPECT_EQ(query({"explain", "--cpu", "haswell", "L1D_PEND_MISS.PENDING"}).at(0).at("counters"),
            json::array({"gp2"}));
}

TEST(Explain, TriesTheEventOnThisMachine) {
  const json about = query({"explain", "page-faults:u"}).at(0);
  EXPECT_EQ(about.at("works"), run_pmukit({"stat", "-e", "page-faults:u", "true"}).status == 0);
}

}  // namespace
}  // namespace pmukit::test
