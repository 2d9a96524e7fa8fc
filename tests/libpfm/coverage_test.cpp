// The dialect against libpfm4 itself, over all its names.
#include <gtest/gtest.h>

#include "events/encode/encode.hpp"
#include "events/encode/libpfm.hpp"
#include "libpfm/disputes.hpp"

namespace pmukit::test {
namespace {

/// libpfm4 has no perf encoding for an uncore that the machine lacks, so its registers are placed here as
/// Linux's drivers read them.
Config expected_config(const pfm::ListedPmu& pmu, const std::string& spec, const pfm::Answer& answer) {
  const libpfm::Codes& codes = answer.codes;
  const auto is = [&](std::string_view part) { return pmu.name.find(part) != std::string_view::npos; };
  if (pmu.record.type != libpfm::PmuType::uncore)
    return {original().ask_perf(spec).value_or(pfm::PerfAnswer()).config, is("netburst") ? 0 : codes[1]};
  if (is("amd64") || is("nhm_") || is("wsm_") || is("snb_") || is("ivb_"))
    return {codes[0] & ~std::uint64_t{0x500000}};
  if (is("_upi")) return {codes[0] | codes[1] << 32};
  return {codes[0], codes[1] | codes[2] << 32};
}

class Coverage : public testing::Test {
 protected:
  void compare(const pfm::ListedPmu& pmu, const std::string& spec) {
    pfm::Answer theirs = original().ask(spec);
    // The dialect follows perf's layer, which has no `h` on some CPUs.
    if (theirs && pmu.record.type != libpfm::PmuType::uncore && !original().ask_perf(spec))
      theirs = {libpfm::Status::attribute};
    Events events;
    const Result<void> mine = encode_libpfm(events, disputes_.platform(pmu.name), spec);
    ++(theirs ? accepted_ : refused_);
    const bool agrees = theirs ? mine && events.front().config == expected_config(pmu, spec, theirs) : !mine;
    if (agrees || is_mishandled(spec)) return;
    if (disputes_.is_recorded(spec)) {
      ++disputed_;

      lost_ += theirs && !mine ? 1 : 0;
      return;
    }
    const Config expected = theirs ? expected_config(pmu, spec, theirs) : Config();
    ADD_FAILURE() << spec << ": libpfm4 gives " << static_cast<int>(theirs.status) << ' ' << hex(expected[0])
                  << ' ' << hex(expected[1]) << ", and we give "
                  << (mine ? format("{:#x} {:#x}", events.front().config[0], events.front().config[1])
                           : mine.error().message());
  }

  void TearDown() override {
    RecordProperty("accepted", std::to_string(accepted_));
    RecordProperty("refused", std::to_string(refused_));
    RecordProperty("disputed", std::to_string(disputed_));
  }

  Disputes disputes_;
  std::size_t accepted_ = 0, refused_ = 0, disputed_ = 0, lost_ = 0;
};

TEST_F(Coverage, EveryNameEncodesAsLibpfmDoesOrIsDisputed) {
  for_each_event(true, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    for (const std::string& spec : plain_specs(pmu, event)) compare(pmu, spec);
  });
  EXPECT_GT(accepted_, 90000U);
  EXPECT_EQ(lost_, 0U);
  EXPECT_LT(disputed_, accepted_ / 20);
}

TEST_F(Coverage, RandomCombinations) {
  RandomSpecs random;
  for_each_event(false, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    for (std::size_t n = RandomSpecs::rounds(1) * (2 + event.masks.size()); n > 0; --n) {
      compare(pmu, random.make(pmu, event));
    }
  });
  EXPECT_GT(accepted_, 10000U);
  EXPECT_GT(refused_, 10000U);
}

TEST_F(Coverage, ANameMeansTheSameInPerfsDialect) {
  for_each_event(false, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    if (pmu.record.type != libpfm::PmuType::core || pmu.name == "ix86arch") return;
    const Platform& platform = disputes_.platform(pmu.name);
    for (std::string spec : plain_specs(pmu, event)) {
      const Result<Events> ours = encode(platform, spec, Dialect::libpfm);
      spec.erase(0, pmu.name.size() + 2);
      std::replace(spec.begin(), spec.end(), ':', '.');
      if (!ours || find_symbol(spec) != nullptr) continue;
      ++accepted_;
      EXPECT_EQ(must(encode(platform, spec, Dialect::perf)).front().config, ours->front().config)
          << pmu.name << "::" << spec;
    }
  });
  EXPECT_GT(accepted_, 10000U);
}

TEST_F(Coverage, RespellingGivesTheSameBits) {
  RandomSpecs random;
  std::size_t seen = 0;
  for_each_event(false, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    if (++seen % 5 != 0 && RandomSpecs::rounds(0) == 0) return;
    const Platform& platform = disputes_.platform(pmu.name);
    const std::string spec = random.make(pmu, event);
    Result<Events> first = encode(platform, spec, Dialect::libpfm);
    if (!first) return;
    ++accepted_;
    first->front().name.clear();  // As for a raw code, only the bits are known.
    const Result<std::string> respelt = respell_libpfm(platform, *first);
    ASSERT_TRUE(respelt) << "\n" << spec << ": " << respelt.error().message();
    const bool is_own = pmu.record.type == libpfm::PmuType::core && !disputes_.is_recorded(spec);
    if (is_own) {
      EXPECT_EQ(expected_config(pmu, *respelt, original().ask(*respelt)), first->front().config)
          << spec << " as " << *respelt;
    }
    const Events second = must(encode(platform, *respelt, Dialect::libpfm));
    EXPECT_EQ(second.front().config, first->front().config) << spec;
    EXPECT_EQ(second.front().modifiers.exclude_user, first->front().modifiers.exclude_user) << spec;
    EXPECT_EQ(second.front().modifiers.exclude_kernel, first->front().modifiers.exclude_kernel) << spec;
  });
  EXPECT_GT(accepted_, 300U);
}

}  // namespace
}  // namespace pmukit::test
