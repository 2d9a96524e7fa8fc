// Recordings whose every sample is known. Their functions are named by JIT maps, so they need no binaries.
#pragma once

#include <sys/mman.h>

#include <map>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/perfdata/writer.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {

struct MadeUpSample {
  std::uint32_t pid = 7;
  std::uint32_t tid = pid;
  std::uint64_t time = 100;
  std::uint32_t cpu = 0;
  std::uint64_t period = 1;
  // Each of these is written if the event has its field.
  std::uint64_t id = 1;
  std::uint64_t address = 0;
  std::string readings;
  std::string tail;  // What follows the call chain.
};

class MadeUp {
 public:
  static constexpr std::uint64_t kCode = 0x100000;

  /// It starts with process 7, "demo", which has anonymous code at kCode.
  explicit MadeUp(std::uint64_t more_fields = 0) {
    event.attr.size = sizeof event.attr;
    event.attr.type = PERF_TYPE_SOFTWARE;
    event.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    event.attr.sample_id_all = 1;
    event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                             PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | more_fields;
    add([](perfdata::Encoder& encoder) { encoder.comm({7, 7, "demo"}); });
    map(7, "//anon", kCode, 0x100000, 0);
  }

  template <class Make>
  void add(Make make) {
    perfdata::Encoder encoder(event);
    make(encoder);
    records += encoder.take();
  }

  void map(std::uint32_t pid, std::string_view path, std::uint64_t start, std::uint64_t size,
           std::uint64_t time) {
    add([&](perfdata::Encoder& encoder) {
      encoder.map(
          {.pid = pid, .tid = pid, .start = start, .size = size, .protection = PROT_EXEC, .path = path},
          time);
    });
  }

  /// The layout is that of perf_event_open(2). `chain` is innermost first, and has its context markers.
  void sample_at(std::uint16_t mode, std::uint64_t ip, const std::vector<std::uint64_t>& chain,
                 const MadeUpSample& by) {
    std::string body;
    if (event.has(PERF_SAMPLE_IDENTIFIER)) perfdata::put(body, by.id);
    perfdata::put(body, ip, by.pid, by.tid, by.time);
    if (event.has(PERF_SAMPLE_ADDR)) perfdata::put(body, by.address);
    perfdata::put(body, std::uint64_t{by.cpu}, by.period);
    perfdata::put(body += by.readings, std::uint64_t{chain.size()});
    for (const std::uint64_t entry : chain) perfdata::put(body, entry);
    perfdata::put_record(records, PERF_RECORD_SAMPLE, mode, body + by.tail);
  }

  /// The middle of a function, which is made if it is new.
  std::uint64_t address_of(const std::string& name) {
    return functions_.try_emplace(name, kCode + functions_.size() * 16).first->second + 8;
  }

  /// Another event like the first. Their ids count from 1.
  void add_event(std::string name) { others_.push_back({event.attr, {others_.size() + 2}, std::move(name)}); }

  /// `stack` is outermost first.
  void samples(int count, const std::vector<std::string>& stack, const MadeUpSample& by = {}) {
    std::vector<std::uint64_t> chain;
    for (const std::string& name : stack) chain.insert(chain.begin(), address_of(name));
    chain.insert(chain.begin(), PERF_CONTEXT_USER);
    for (int i = 0; i < count; ++i) sample_at(PERF_RECORD_MISC_USER, chain[1], chain, by);
  }

  /// Writes the recording and its JIT map, and returns the recording's path. Report with --symfs `root`.
  std::string write() const {
    std::string jit;
    for (const auto& [name, start] : functions_) append(jit, "{:x} 10 {}\n", start, name);
    root.write("tmp/perf-7.map", jit);
    std::vector<perfdata::EventType> events = others_;
    events.insert(events.begin(), event);
    perfdata::Writer writer = must(perfdata::Writer::create(root.path("perf.data"), events, {}));
    must(writer.append(records));
    must(writer.finish(build_ids));
    return root.path("perf.data");
  }

  /// Gives functions the addresses that they have in another recording, so that one map serves both.
  void share_functions(const MadeUp& other) { functions_ = other.functions_; }

  Scratch root;
  perfdata::EventType event{.ids = {1}, .name = "page-faults"};
  std::string records;
  std::string build_ids;

 private:
  std::map<std::string, std::uint64_t> functions_;
  std::vector<perfdata::EventType> others_;
};

}  // namespace pmukit::test
