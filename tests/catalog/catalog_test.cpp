#include <gmock/gmock.h>

#include <random>

#include "events/catalog/writer.hpp"
#include "support/paths.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"
#include "walk.hpp"

namespace pmukit::test {
namespace {

using catalog::Catalog;
using testing::HasSubstr;

catalog::Draft small_draft() {
  catalog::Draft draft{.sources = {{"mine", "1.0", "MIT"}},
                       .cpu_rules = {{"x86", "GenuineIntel-6-FE", "toy"}}};
  draft.tables.push_back({.model = "toy",
                          .source = "mine",
                          .events = {{.name = "B", .terms = {{"event", UINT64_MAX}}, .description = "bee"},
                                     {.name = "A.Y", .pmu = "cpu_core", .attributes = {{"Counter", "0,1"}}},
                                     {.name = "a.x", .terms = {{"event", 0}}},
                                     {.name = "A.Y", .pmu = "cpu_atom"}},
                          .metrics = {{.name = "m", .expression = "B / 2"}}});
  draft.documents["cpu"]["toy"]["title"].value = std::string("Toy");
  return draft;
}

void expect_small_draft(const Catalog& file) {
  const catalog::Table table = file.tables()[0];
  EXPECT_EQ(table.find_event("b").value().terms()[0].value, UINT64_MAX);
  EXPECT_EQ(table.find_event("a.y").value().attribute("Counter"), "0,1");
  EXPECT_EQ(table.find_event("A.Y").value().next_namesake().value().pmu(), "cpu_atom");
  EXPECT_FALSE(table.find_event("A"));
  EXPECT_EQ(table.find_metric("M").value().expression(), "B / 2");
  EXPECT_EQ(file.documents()["CPU"]["toy"]["title"].text(), "Toy");
  EXPECT_EQ(file.sources()[0].licence, "MIT");
  EXPECT_EQ(file.cpu_rules()[0].model, "toy");
  std::vector<catalog::EventRow> masks;
  catalog::append_starting_with(masks, table, "A.");
  EXPECT_EQ(masks.size(), 3U);
}

TEST(CatalogFile, HoldsWhatWasWritten) {
  expect_small_draft(*must(Catalog::from_bytes(must(catalog::write(small_draft())), "toy")));
}

// Users keep their catalogs: this file is never written again.
TEST(CatalogFile, OfFormatVersion1Opens) {
  expect_small_draft(*must(Catalog::open(source_path("tests/catalog/version1.catalog"))));
}

TEST(CatalogFile, CutAnywhereIsRefused) {
  const Scratch folder;
  const std::string bytes = must(catalog::write(small_draft()));
  for (std::size_t size = 0; size < bytes.size(); size += 7)
    EXPECT_EQ(refusal(Catalog::open(folder.write("cut", bytes.substr(0, size)))).kind, ErrorKind::bad_input)
        << size;
}

TEST(CatalogFile, ThatIsForeignNewerOrDamagedSaysSo) {
  const Scratch folder;
  std::string bytes = must(catalog::write(small_draft()));
  EXPECT_THAT(refusal(Catalog::open(folder.write("a", std::string(100, '{')))).message(),
              HasSubstr("not a pmukit catalog"));
  bytes.back() ^= 1;
  EXPECT_THAT(refusal(Catalog::open(folder.write("a", bytes))).message(), HasSubstr("damaged"));
  bytes[offsetof(catalog::Header, version)] = 99;
  EXPECT_THAT(refusal(Catalog::open(folder.write("a", bytes))).message(), HasSubstr("99"));
}

TEST(CatalogFile, WithWildReferencesIsReadWithinItsBounds) {
  const std::string good = must(catalog::write(small_draft()));
  std::mt19937 random(11);
  int opened = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = good;
    for (int change = 0; change < 4; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto file = Catalog::from_bytes(bytes, "toy");
    if (!file) continue;
    ++opened;
    EXPECT_LT(walk(**file), good.size() * good.size());
  }
  EXPECT_GT(opened, 100);
}

}  // namespace
}  // namespace pmukit::test
