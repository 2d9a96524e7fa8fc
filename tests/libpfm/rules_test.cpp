// The rules that were learned at build time, against libpfm4 itself. No other table has a say here.
#include <gtest/gtest.h>

#include "compat/libpfm/dialect/compose.hpp"
#include "events/platform/platform.hpp"
#include "libpfm/oracle.hpp"

namespace pmukit::test {
namespace {

using libpfm::Status;

class Rules : public testing::Test {
 protected:
  [[nodiscard]] pfm::Answer ours(const std::string& text) const {
    const libpfm::Spec spec = libpfm::Spec::parse(text);
    const libpfm::PmuRecord* pmu = tables_.find_pmu(spec.pmu.value_or(""));
    const libpfm::EventRecord* event =
        pmu != nullptr ? tables_.find_event(tables_.table(*pmu), spec.event) : nullptr;
    if (event == nullptr) return {Status::not_found};
    const libpfm::TableRecord& table = tables_.table(*pmu);
    libpfm::ParsedSpec parsed;
    libpfm::Composition composition;
    if (const auto refusal =
            parse_attributes(tables_, table, *event, spec.attributes, libpfm::Layer::raw, 0, parsed))
      return {refusal.status};
    if (const auto refusal = compose(tables_, table, parsed, composition)) return {refusal.status};
    for (std::size_t level = 0; level < table.levels.size(); ++level) {
      if (parsed.settings[static_cast<libpfm::Setting>(level)] != 0)
        composition.codes[0] |= table.levels.at(level);
    }
    return {Status::ok, composition.codes, composition.count};
  }

  /// A spec with two faults may be refused for either.
  void compare(const std::string& spec) {
    if (is_mishandled(spec)) return;
    const pfm::Answer theirs = original().ask(spec);
    const pfm::Answer mine = ours(spec);
    ++(theirs ? accepted_ : refused_);
    if (!theirs && !mine) {
      other_code_ += mine.status != theirs.status ? 1 : 0;

    } else if (mine.status != theirs.status || mine.codes != theirs.codes || mine.count != theirs.count) {
      const auto show = [](const pfm::Answer& of) {
        return format("{} ({}: {:#x} {:#x} {:#x})", static_cast<int>(of.status), of.count, of.codes[0],
                      of.codes[1], of.codes[2]);
      };
      ADD_FAILURE() << spec << ": libpfm4 gives " << show(theirs) << ", and we give " << show(mine);
    }
  }

  Catalogs catalogs_ = {must(catalog::Catalog::installed())};
  libpfm::Tables tables_ = libpfm::Tables::of(catalogs_);
  std::size_t accepted_ = 0, refused_ = 0, other_code_ = 0;
};

TEST_F(Rules, EveryEventAndMaskOnEveryBox) {
  for_each_event(true, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    for (const std::string& spec : plain_specs(pmu, event)) compare(spec);
  });
  EXPECT_GT(accepted_, 90000U);
  EXPECT_EQ(other_code_, 0U);
  RecordProperty("accepted", std::to_string(accepted_));
  RecordProperty("refused", std::to_string(refused_));
}

TEST_F(Rules, RandomCombinations) {
  RandomSpecs random;
  for_each_event(false, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    for (std::size_t n = RandomSpecs::rounds(4) * (2 + event.masks.size()); n > 0; --n)
      compare(random.make(pmu, event));
  });
  EXPECT_GT(accepted_, 30000U);
  EXPECT_GT(refused_, 30000U);
  EXPECT_LT(other_code_, refused_ / 200);
  RecordProperty("accepted", std::to_string(accepted_));
  RecordProperty("refused", std::to_string(refused_));
  RecordProperty("other_code", std::to_string(other_code_));
}

}  // namespace
}  // namespace pmukit::test
