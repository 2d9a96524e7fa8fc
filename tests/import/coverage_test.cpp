// The installed catalog against values from independent sources.
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/plan/plan.hpp"
#include "support/result.hpp"
#include "support/rows.hpp"

namespace pmukit {
namespace {

using test::must;

Platform described(const std::string& cpu) { return must(Platform::open({.cpu = cpu})); }

TEST(Coverage, RequiredEncodings) {
  const auto rows = test::read_rows("tests/import/encodings.tsv");
  ASSERT_EQ(rows.size(), 119U);
  for (const test::Row& row : rows) {
    const Platform platform = described(row["cpu"]);
    const Result<Events> events = encode(platform, row["spec"]);
    if (!events) {
      ADD_FAILURE() << row.place << ": " << events.error().message();
      continue;
    }
    EXPECT_EQ(events->front().pmu->family, row["pmu"]) << row.place;
    EXPECT_EQ(hex(events->front().config[0]), row["config"]) << row.place;
    EXPECT_EQ(hex(events->front().config[1]), row["config1"]) << row.place;
  }
}

TEST(Coverage, GenericEvents) {
  const auto rows = test::read_rows("tests/import/generic.tsv");
  ASSERT_EQ(rows.size(), 17U);
  for (const test::Row& row : rows) {
    const Platform platform = described(row["cpu"]);
    const GenericMapping mapping = generic_mapping(platform, must(encode(platform, row["spec"])).front());
    EXPECT_EQ(mapping.support, GenericSupport::mapped) << row.place;
    EXPECT_EQ(hex(mapping.config[0]), row["native_config"]) << row.place;
  }
}

TEST(Coverage, CodeZeroIsNotAMissingEvent) {
  const Platform knc = described("knc");
  const auto mapping = [&](std::string_view name) {
    return generic_mapping(knc, must(encode(knc, name)).front());
  };
  EXPECT_EQ(mapping("L1-dcache-loads").support, GenericSupport::mapped);
  EXPECT_EQ(mapping("L1-dcache-loads").config[0], 0U);
  EXPECT_EQ(mapping("bus-cycles").support, GenericSupport::absent);
}

TEST(Coverage, KnightsCorner) {
  const Platform knc = described("knc");
  const auto rows = test::read_rows("tests/import/knc.tsv");
  ASSERT_EQ(rows.size(), 63U);
  for (const test::Row& row : rows) {
    const Event event = must(encode(knc, row["name"])).front();
    const auto umask = parse_unsigned(row["umask"]);
    EXPECT_EQ(event.config[0], *parse_unsigned(row["event"]) | umask.value_or(0) << 8) << row.place;
    ASSERT_TRUE(event.row) << row.place;
    EXPECT_EQ(event.row->attribute("Unverified").empty(), umask.has_value()) << row.place;
    EXPECT_EQ(join(must(plan::allowed_counters(knc, event)), ","), row["counters"] == "0" ? "gp0" : "gp0,gp1")
        << row.place;
  }
}

TEST(Coverage, ExtSelIsSet) {
  const auto rows = test::read_rows("tests/import/extsel.tsv");
  ASSERT_EQ(rows.size(), 495U);
  for (const test::Row& row : rows) {
    const Platform platform = described(row["cpu"]);
    if (row["name"].starts_with("UNC_Q_MESSAGE.")) continue;  // Refused: their table has no match values.
    const Event event = must(encode(platform, row["name"], Dialect::perf)).front();
    EXPECT_EQ(event.config[0] & 0x2000ff, 0x200000 | parse_unsigned(row["code"]).value_or(0)) << row.place;
  }
}

TEST(Coverage, EveryEventOfEveryModelEncodesByName) {
  const Catalogs catalogs = {must(catalog::Catalog::installed())};
  std::size_t count = 0;
  Events events;
  for (const std::string& model : model_names(catalogs)) {
    const Platform platform = must(Platform::describe(catalogs, model));
    for (const catalog::EventRow row : platform.model()->events()) {
      // Linux has no driver for this box, and a newer Linux may have boxes that no descriptor does.
      if (platform.pmus(row.pmu()).empty() || !row.attribute("Refused").empty()) continue;
      events.clear();
      const Result<void> encoded = encode_into(events, platform, row.name(), Dialect::perf);
      ASSERT_TRUE(encoded) << model << ": " << encoded.error().message();
      ++count;
    }
  }
  EXPECT_GT(count, 46000U);
}

TEST(Coverage, BroadwellBoxesGoByLibpfmsNamesAndTheKernels) {
  const auto rows = test::read_rows("tests/import/broadwell_uncore.tsv");
  ASSERT_FALSE(rows.empty());
  for (const test::Row& row : rows) {
    for (const std::string_view cpu : split(row["cpus"], ' ')) {
      const Platform platform = described(std::string(cpu));
      for (const std::string& spec : {row["libpfm"], row["kernel"]}) {
        const Event event = must(encode(platform, spec)).front();
        EXPECT_EQ(event.pmu->family, cut(row["kernel"], '/').first) << row.place << " " << cpu;
        EXPECT_EQ(hex(event.config[0]), row["config"]) << row.place << " " << spec;
        EXPECT_EQ(hex(event.config[1]), row["config1"]) << row.place << " " << spec;
      }
    }
  }
}

TEST(Coverage, TheSocketClockIsCountedOnce) {
  for (const char* cpu : {"sandybridge", "ivybridge", "haswell", "broadwell", "skylake"}) {
    const Platform platform = described(cpu);
    const auto row = platform.model()->find_event("UNC_CLOCK.SOCKET");
    ASSERT_TRUE(row) << cpu;
    EXPECT_EQ(row->pmu(), "uncore_cbox_0") << cpu;
    EXPECT_FALSE(row->next_namesake()) << cpu;
  }
}

}  // namespace
}  // namespace pmukit
