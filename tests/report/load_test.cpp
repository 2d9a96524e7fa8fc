#include <gmock/gmock.h>

#include <random>

#include "base/file.hpp"
#include "made_up.hpp"
#include "profile/aggregate/rows.hpp"

namespace pmukit::profile {
namespace {

using perfdata::Encoder;
using test::MadeUp;
using test::must;
using testing::Contains;
using testing::HasSubstr;
using Counts = std::map<std::string, std::uint64_t>;

Result<Profile> load_path(const MadeUp& made, const std::string& path, std::string kallsyms = {}) {
  Profile profile{{.keys = {Key::symbol, Key::dso, Key::comm}, .stacks = true}};
  const auto stream = PMUKIT_TRY(SampleStream::open(PMUKIT_TRY(perfdata::Reader::open(path)), profile.frames,
                                                    {.sources = {made.root.path(), std::move(kallsyms)}}));
  PMUKIT_TRY(profile.add(*stream));
  return profile;
}

Counts self_by(const Profile& profile, Key key) {
  Counts counts;
  for (const Row& row : must(tabulate(profile, EventId{}, {})))
    counts[key_text(profile, row, key)] += row.self.samples;
  return counts;
}

std::vector<std::string> described(const Symbols& symbols) {
  std::vector<std::string> texts;
  for (const Symbol& symbol : symbols)
    texts.push_back(format("{:x}-{:x} {}", symbol.start, symbol.end, symbol.name));
  return texts;
}

TEST(AddressSpace, AgreesWithAScanOfEveryMapping) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 40; ++round) {
    AddressSpace space(1);
    std::vector<Region> regions;
    for (std::uint64_t time = 0; time < 30; time += random() % 3) {
      const std::uint64_t start = random() % 50;
      regions.push_back({start, start + random() % 20, 0, time, static_cast<ImageId>(regions.size())});
      space.add(regions.back());
    }
    const auto scan = [&](std::uint64_t address, std::uint64_t time) {
      ImageId found = kNone<ImageId>;
      for (const Region& region : regions) {
        if (region.since <= time && region.start <= address && address < region.end) found = region.image;
      }
      return found;
    };
    for (std::uint64_t address = 0; address < 72; ++address) {
      const std::uint64_t time = random() % 32;
      Interval valid;
      const Region* region = space.find(address, time, valid);
      ASSERT_TRUE(valid.holds(time));
      for (std::uint64_t other = valid.first; other <= std::min<std::uint64_t>(valid.last, 32); ++other) {
        ASSERT_EQ(region != nullptr ? region->image : kNone<ImageId>, scan(address, other));
      }
    }
  }
}

TEST(Load, FollowsForkExecAndRemappingWhateverTheOrderInTheFile) {
  MadeUp made;
  const auto at = [&](std::uint32_t pid, std::uint64_t time, int count) {
    for (int i = 0; i < count; ++i)
      made.sample_at(PERF_RECORD_MISC_USER, 0x5000, {}, {.pid = pid, .time = time});
  };
  at(8, 65, 1);   // The child's new program.
  at(7, 35, 2);   // The parent's second library.
  at(8, 35, 4);   // The child still has the first.
  at(7, 15, 8);   // The parent's first.
  at(8, 55, 16);  // The exec has dropped it.
  at(7, 5, 32);   // Not yet mapped.
  made.map(8, "/third", 0x5000, 0x1000, 60);
  made.map(7, "/second", 0x4000, 0x2000, 30);
  made.add([](Encoder& encoder) {
    encoder.comm({8, 8, "other"}, 50, true);
    encoder.fork({8, 7, 8, 7}, 20);
  });
  made.map(7, "/first", 0x5000, 0x1000, 10);
  const Profile profile = must(load_path(made, made.write()));
  EXPECT_EQ(self_by(profile, Key::dso),
            (Counts{{"third", 1}, {"second", 2}, {"first", 12}, {"[unknown]", 48}}));
  EXPECT_EQ(self_by(profile, Key::comm), (Counts{{"demo", 46}, {"other", 17}}));
  EXPECT_THAT(profile.notes, Contains(HasSubstr("/first is missing")));
}

TEST(Load, AGrandchildKeepsWhatItsParentInherited) {
  MadeUp made;
  made.map(7, "/first", 0x5000, 0x1000, 10);
  made.add([](Encoder& encoder) { encoder.fork({8, 7, 8, 7}, 20); });
  made.map(7, "/second", 0x5000, 0x1000, 30);
  made.add([](Encoder& encoder) { encoder.fork({9, 8, 9, 8}, 40); });
  made.map(8, "/third", 0x5000, 0x1000, 50);
  made.sample_at(PERF_RECORD_MISC_USER, 0x5000, {}, {.pid = 9, .time = 60});
  EXPECT_EQ(self_by(must(load_path(made, made.write())), Key::dso), (Counts{{"first", 1}}));
}

TEST(Load, NamesAKernelThatHasMovedAndItsModules) {
  MadeUp made;
  made.add([](Encoder& encoder) {
    constexpr std::uint32_t kPid = perfdata::kKernelPid;
    encoder.map({.pid = kPid,
                 .start = 0xffff1000,
                 .size = 0x1000,
                 .offset = 0xffff1000,
                 .protection = PROT_EXEC,
                 .path = "[kernel.kallsyms]_text"});
    encoder.map({.pid = kPid,
                 .start = 0xffff9000,
                 .size = 0x1000,
                 .protection = PROT_EXEC,
                 .path = "/lib/modules/6/nf-nat.ko.xz"});
  });
  for (const std::uint64_t ip : {0xffff1010U, 0xffff1110U, 0xffff1110U, 0xffff1210U, 0xffff9010U}) {
    made.sample_at(PERF_RECORD_MISC_KERNEL, ip, {}, {});
  }
  const std::string kallsyms =
      made.root.write("kallsyms",
                      "ffff3000 T _text\r\nffff3000 T early\r\n\r\nffff3100 t schedule\r\nffff3200 D data\r\n"
                      "ffff9000 t translate\t[nf_nat]\r\n");
  const Profile profile = must(load_path(made, made.write(), kallsyms));
  EXPECT_EQ(self_by(profile, Key::symbol),
            (Counts{{"early", 1}, {"schedule", 2}, {"[unknown]", 1}, {"translate", 1}}));
  EXPECT_EQ(self_by(profile, Key::dso), (Counts{{"[kernel.kallsyms]", 4}, {"[nf_nat]", 1}}));
}

TEST(Load, GivesAnotherKernelNoneOfThisOnesSymbols) {
  for (const std::string& id : {std::string(20, 'x'), std::string()}) {
    MadeUp made;
    made.add([&](Encoder& encoder) {
      encoder.map({.pid = perfdata::kKernelPid,
                   .start = 0x1000,
                   .size = 0x1000,
                   .offset = 0x1000,
                   .build_id = id,
                   .protection = PROT_EXEC,
                   .path = "[kernel.kallsyms]_text"});
    });
    made.sample_at(PERF_RECORD_MISC_KERNEL, 0x1010, {}, {});
    EXPECT_EQ(self_by(must(load_path(made, made.write())), Key::symbol),
              (Counts{{"[changed since recording]", 1}}));
  }
}

TEST(Load, GivesACallAtTheEndOfAFunctionToThatFunction) {
  MadeUp made;
  made.samples(0, {"caller", "next", "leaf"});
  const std::uint64_t leaf = MadeUp::kCode + 32;
  made.sample_at(PERF_RECORD_MISC_USER, leaf, {PERF_CONTEXT_USER, leaf, MadeUp::kCode + 16}, {});
  const Profile profile = must(load_path(made, made.write()));
  const std::span<const FrameId> stack = profile.stacks[StackId{}];
  ASSERT_EQ(stack.size(), 2U);
  EXPECT_EQ(profile.frames.symbol(stack[0]), "leaf");
  EXPECT_EQ(profile.frames.symbol(stack[1]), "caller");
}

TEST(Load, ReadsEveryCompleteSampleOfAFileThatIsCutAnywhere) {
  MadeUp made;
  const std::size_t before = made.records.size();
  made.samples(3, {"main", "work"});
  const std::size_t each = (made.records.size() - before) / 3;
  const std::string whole = must(read_text_file(made.write()));
  const std::size_t first = whole.find(made.records) + before;
  for (std::size_t size = first; size < whole.size(); size += 3) {
    const Profile profile = must(load_path(made, made.root.write("cut", whole.substr(0, size))));
    ASSERT_EQ(profile.events.front().total.samples, std::min<std::size_t>((size - first) / each, 3)) << size;
    ASSERT_THAT(profile.notes, Contains(HasSubstr("cut short"))) << size;
  }
  EXPECT_THAT(must(load_path(made, made.write())).notes, testing::IsEmpty());
}

TEST(Load, GivesTheOffsetOfACorruptRecord) {
  MadeUp made;
  const std::size_t before = made.records.size();
  made.samples(2, {"main"});
  const std::string whole = must(read_text_file(made.write()));
  const std::size_t record = whole.find(made.records) + before;
  // Its size, its type, and the length of its chain.
  for (const auto& [field, byte] : {std::pair{6U, '\0'}, {3U, '\x7f'}, {48U, '\x7f'}}) {
    std::string bytes = whole;
    bytes[record + field] = byte;
    EXPECT_THAT(test::refusal(load_path(made, made.root.write("bad", bytes))).cause,
                HasSubstr(format("corrupt at offset {} ", record)));
  }
}

TEST(Load, CountsALossOnceThoughItIsWrittenTwice) {
  MadeUp made;
  made.add([](Encoder& encoder) {
    encoder.lost(40);
    encoder.lost(2);
    encoder.lost_samples(42);
  });
  perfdata::put_record(made.records, PERF_RECORD_THROTTLE, 0, std::string(48, '\0'));
  EXPECT_THAT(must(load_path(made, made.write())).notes,
              testing::ElementsAre(HasSubstr("42 samples were lost"), HasSubstr("throttled")));
}

TEST(Load, KeepsOneEntryForEachDistinctStack) {
  MadeUp made;
  for (std::uint32_t i = 0; i < 3000; ++i)
    made.samples(1, {"main", format("f{}", i % 100)}, {.time = i, .cpu = i % 4});
  const Profile profile = must(load_path(made, made.write()));
  EXPECT_EQ(profile.weights.size(), 100U);
  EXPECT_EQ(profile.weights.back().samples, 30U);
}

TEST(TimeOrder, SortsRunsAndHoldsNoMoreThanARound) {
  // Four CPUs' buffers are emptied in turn, so each round covers the same times four times over.
  std::mt19937_64 random(2);
  constexpr std::uint64_t kRun = 300;
  std::vector<std::uint64_t> times;
  for (std::uint64_t round = 0; round < 20; ++round) {
    for (int cpu = 0; cpu < 4; ++cpu) {
      for (std::uint64_t i = 0; i < kRun; ++i) times.push_back((round * kRun + i) * 10 + random() % 10);
    }
  }
  TimeOrder order;
  for (std::size_t i = 0; i < times.size(); ++i) order.plan(i, times[i]);
  std::vector<std::uint64_t> taken;
  const auto take_due = [&] {
    for (perfdata::Record record; order.take(record);) taken.push_back(std::stoull(std::string(record.body)));
  };
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!order.hold(i, times[i], {.body = std::to_string(times[i])})) taken.push_back(times[i]);
    take_due();
    ASSERT_LE(i + 1 - taken.size(), 5 * kRun);
  }
  order.reach_end();
  take_due();
  std::sort(times.begin(), times.end());
  EXPECT_EQ(taken, times);
}

TEST(Symbols, LaterLinesOfAJitMapDisplaceEarlierOnes) {
  EXPECT_THAT(
      described(parse_jit_map("100 20 old\n0x200 0x10 JS:*f a.js:1\r\n\n110 20 new\nnonsense\n300 1")),
      testing::ElementsAre("110-130 new", "200-210 JS:*f a.js:1"));
}

TEST(Symbols, DemanglesCppAndBothOfRustsSchemes) {
  EXPECT_EQ(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
            "std::vector<int, std::allocator<int> >::push_back");
  EXPECT_EQ(demangle("_ZdlPv@plt"), "operator delete@plt");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvCs15kBYyAo9fc_7mycrate7example"), "mycrate::example");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Z99short"), "_Z99short");
}

}  // namespace
}  // namespace pmukit::profile
