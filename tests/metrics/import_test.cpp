// Intel's and Arm's own metric files, from import to value. The files are the fuzzer's seeds.
#include <cmath>

#include "base/file.hpp"
#include "events/catalog/writer.hpp"
#include "fixture.hpp"
#include "support/paths.hpp"
#include "support/scratch.hpp"
#include "tools/import/import.hpp"

namespace pmukit::metrics {
namespace {

using testing::ElementsAre;

class Imported : public testing::Test {
 protected:
  void copy_seed(const std::string& seed, std::string_view to) const {
    scratch.write(to, must(read_text_file(test::source_path("tests/import/json_fuzzer_seeds/" + seed))));
  }
  void load(std::string_view cpu) {
    const auto installed = must(catalog::Catalog::installed());
    const catalog::Draft draft = must(import::import_paths(std::vector{scratch.path()}, *installed));
    notes = draft.notes;
    worked.platform = must(Platform::describe(
        {must(catalog::Catalog::from_bytes(must(catalog::write(draft)), "new")), installed}, cpu));
  }

  test::Scratch scratch;
  Worked worked;
  std::vector<std::string> notes;
};

TEST_F(Imported, IntelsMetricsFormATree) {
  scratch.write("events/newlake_core.json", R"({"Header": {"Version": "1"}, "Events": [
    {"EventName": "STALL.ANY", "EventCode": "0xa3", "UMask": "0x4"}, {"EventName": "CLOCK.ANY", "EventCode": "0x3c"}]})");
  scratch.write("metrics/newlake_retire_latency.json",
                R"({"Platform": {}, "Data": {"STALL.ANY": {"MEAN": 2.5}}})");
  copy_seed("metrics", "metrics/newlake_metrics.json");
  load("newlake");
  EXPECT_THAT(notes, testing::Contains(HasSubstr("left out first_box")));
  worked.give("r10004a3:k", exactly(150));
  worked.give("r04a3", exactly(40));
  worked.give("r3c", exactly(1000));
  const std::vector<Value> values = worked.evaluate({.topdown_level = 2});
  ASSERT_EQ(values.size(), 2U);
  EXPECT_NEAR(values[0].value.value_or(NAN), 30, 1e-9);  // 150 * 2 of 1000
  EXPECT_EQ(values[0].over_threshold, true);
  EXPECT_NEAR(values[1].value.value_or(NAN), 10, 1e-9);  // 40 * 2.5 of 1000
  EXPECT_EQ(values[1].status, Status::estimated);
  EXPECT_EQ(worked.set.metrics()[1].name, "tma_loads");
  EXPECT_EQ(worked.set.metrics()[1].parent, 0U);
}

TEST_F(Imported, ArmsTelemetryDescribesACore) {
  copy_seed("arm", "acme-x1.json");
  copy_seed("arm", "acme-x1-r1p2.json");
  load("0x00000000410ffff0");
  EXPECT_EQ(worked.platform.model()->name(), "acme-x1");
  EXPECT_EQ(model_of_id(worked.platform.model()->catalogs(), "0x00000000411ffff3"), "acme-x1-r1p2");
  worked.give("r11", exactly(1000));
  worked.give("r24", exactly(400));
  worked.give("r8164", exactly(300));
  const std::vector<Value> values = worked.evaluate({.topdown_level = 2});
  ASSERT_EQ(values.size(), 2U);
  EXPECT_EQ(values[0].value, 40);
  EXPECT_EQ(values[1].value, 75);
  EXPECT_TRUE(values[1].bottleneck);
  EXPECT_THAT(worked.set.metrics()[0].sample_events, ElementsAre("STALL"));
}

}  // namespace
}  // namespace pmukit::metrics
