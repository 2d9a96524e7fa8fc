// The file is 64-bit words in the machine's order: a header, and then records. A record's first word has its
// length and kind. The header and the records of notes must never change, so that any version can say that
// it is the wrong one.
#include "count/regions/marker_file.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "base/format.hpp"
#include "base/rank.hpp"
#include "base/text.hpp"
#include "count/uncore_once.hpp"

namespace pmukit::count {
namespace {

using Word = std::uint64_t;

constexpr Word kMarkerVersion = 1;
/// Only the pages that are written take memory.
constexpr std::size_t kMarkerFileBytes = std::size_t{256} << 20;

enum HeaderWord : std::size_t { kVersionWord, kUsedWord, kThreadsWord, kHeaderWords };
enum RecordKind : std::uint32_t {
  kUnfinishedRecord,
  kNoteRecord,
  kRequestRecord,
  kOutcomeRecord,
  kRegionRecord
};

constexpr Word head_of(std::size_t length, std::uint32_t kind) { return Word{length} << 32 | kind; }

// A region's record ends with a word that says whether a call is open, and two copies of its totals. They are
// written in turn, so one is whole whenever the thread is stopped.
enum CopyWord : std::size_t {
  kChecksumWord,
  kCallsWord,
  kElapsedWord,
  kUserWord,
  kSystemWord,
  kFirstSumWord
};
constexpr Word kNoTime = ~Word{0};
constexpr std::size_t kWordsPerSum = sizeof(Sum) / sizeof(Word);
static_assert(std::is_trivially_copyable_v<Sum> && sizeof(Sum) % sizeof(Word) == 0);

std::size_t words_per_copy(const Totals& totals) {
  return kFirstSumWord + totals.sums.size() * kWordsPerSum + totals.task_time.size();
}

constexpr Word mixed(Word hash, Word word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 32;
}

Word checksum_of(std::span<const Word> copy) {
  Word hash = 1;
  for (const Word word : copy.subspan(kCallsWord)) hash = mixed(hash, word);
  return hash;
}

/// Differs where the two sides have other catalogs, and so other members.
Word fingerprint_of(const Resolved& resolved) {
  Word hash = mixed(kWordsPerSum, resolved.members.size());
  for (const Member& member : resolved.members) {
    const Event& event = resolved.plan.events[member.event];
    for (const char c : event.pmu->name + event.label) hash = mixed(hash, static_cast<unsigned char>(c));
    hash = mixed(hash, event.config[0]);
  }
  return hash;
}

class WordWriter {
 public:
  void number(Word word) { words.push_back(word); }
  void id(int number) { words.push_back(static_cast<Word>(number)); }
  void text(std::string_view text) {
    words.push_back(text.size());
    const std::size_t at = words.size();
    words.resize(at + (text.size() + sizeof(Word) - 1) / sizeof(Word));
    std::ranges::copy(text, reinterpret_cast<char*>(words.data() + at));
  }
  void texts(std::span<const std::string> list) {
    words.push_back(list.size());
    for (const std::string& each : list) text(each);
  }
  void path(const RegionNames& names, RegionIndex region) {
    words.push_back(names[region].depth);
    for (const RegionIndex step : names.chain(region)) text(names[step].name);
  }

  std::vector<Word> words;
};

/// Past the end it gives zeros and empty text, and has `failed`.
class WordReader {
 public:
  explicit WordReader(std::span<const Word> words) : rest_(words) {}

  std::span<const Word> take(Word count) {
    failed_ = failed_ || count > rest_.size();
    if (failed_) return {};
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  Word number() {
    const std::span<const Word> one = take(1);
    return one.empty() ? 0 : one.front();
  }
  int id() { return static_cast<int>(number()); }
  std::string text() {
    const Word size = number();
    const std::span<const Word> held = take(size / sizeof(Word) + (size % sizeof(Word) != 0 ? 1 : 0));
    return held.empty() ? std::string() : std::string(reinterpret_cast<const char*>(held.data()), size);
  }
  std::vector<std::string> texts() {
    std::vector<std::string> list;
    for (Word left = number(); left != 0 && !failed_; --left) list.push_back(text());
    return list;
  }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  std::span<const Word> rest_;
  bool failed_ = false;
};

std::string link_target(const std::string& path) {
  std::array<char, 128> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string memfd_name(std::string_view token) { return format("pmukit-regions-{}", token); }

class RecordParser {
 public:
  explicit RecordParser(const Resolved& resolved)
      : resolved_(resolved), fingerprint_(fingerprint_of(resolved)) {
    out_.findings.outcomes.resize(resolved.members.size());
  }

  MarkerContents parse(std::span<const Word> words) && {
    // A record whose writer died at once is all zeros, which read as empty records.
    for (WordReader file(words); !file.failed();) {
      const Word head = file.number();
      WordReader record(file.take(head >> 32));
      if (file.failed()) break;
      const auto kind = static_cast<std::uint32_t>(head);
      if (kind == kNoteRecord) note(record.text());
      if (kind == kOutcomeRecord) take_outcome(record);
      if (kind == kRegionRecord) take_region(record);
    }
    constexpr std::size_t kNamed = 3;
    if (!unended_.empty()) {
      note(format("calls that had not ended are left out of {}{}",
                  join(std::span(unended_).first(std::min(kNamed, unended_.size())), ", "),
                  unended_.size() > kNamed ? " and other regions" : ""));
    }
    return std::move(out_);
  }

 private:
  void note(std::string text) {
    constexpr std::size_t kMostNotes = 20;
    if (!text.empty() && out_.notes.size() < kMostNotes && std::ranges::count(out_.notes, text) == 0)
      out_.notes.push_back(std::move(text));
  }

  void take_outcome(WordReader& record) {
    const Word member = record.number();
    Outcome own;
    own.opened = record.number() != 0 ? 1 : 0;
    own.user_only = record.number() != 0;
    own.system_wide = record.number() != 0;
    if (std::string cause = record.text(); !cause.empty()) own.failure = Error{.cause = std::move(cause)};
    if (!record.failed() && member < resolved_.members.size())
      add_outcome(out_.findings.outcomes[static_cast<MemberIndex>(member)], own);
  }

  RegionIndex region_of(std::span<const std::string> path) {
    RegionIndex region = kNoRegion;
    for (const std::string& name : path) region = out_.names.add(region, name);
    return region;
  }

  static std::optional<double> seconds_in(Word time) {
    return time != kNoTime ? std::optional(static_cast<double>(time) / 1e9) : std::nullopt;
  }

  static void take_copy(std::span<const Word> copy, Totals counts, RegionTotals& totals) {
    if (copy[kCallsWord] <= totals.calls || copy[kChecksumWord] != checksum_of(copy)) return;
    totals.calls = copy[kCallsWord];
    totals.threads = 1;
    totals.times = {seconds_in(copy[kElapsedWord]).value_or(0), seconds_in(copy[kUserWord]),
                    seconds_in(copy[kSystemWord])};
    const Word* word = copy.data() + kFirstSumWord;
    for (Sum& sum : counts.sums) {
      std::memcpy(static_cast<void*>(&sum), word, sizeof sum);
      word += kWordsPerSum;
    }
    std::copy_n(word, counts.task_time.size(), counts.task_time.begin());
    totals.counts = std::move(counts);
  }

  void take_region(WordReader& record) {
    if (record.number() != fingerprint_) {
      return note(
          "a process's regions are left out, because its library reads the events in another way; "
          "link it with this installation of pmukit");
    }
    const Word thread = record.number();
    ThreadIdentity who;
    for (int* id : {&who.rank, &who.process, &who.thread}) *id = record.id();
    who.comm = record.text();
    const std::vector<std::string> path = record.texts();
    const std::vector<std::string> leader_path = record.texts();
    const bool open = record.number() != 0;
    const Totals blank(resolved_);
    const std::array copies = {record.take(words_per_copy(blank)), record.take(words_per_copy(blank))};
    if (record.failed() || path.empty() || std::max(path.size(), leader_path.size()) > RegionNames::kDeepest)
      return;

    RegionTotals totals{.region = region_of(path), .leader_in = region_of(leader_path)};
    for (const std::span<const Word> copy : copies) take_copy(copy, blank, totals);
    if (open && std::ranges::count(unended_, path.back()) == 0) unended_.push_back(path.back());
    const auto [place, is_new] = threads_.try_emplace(thread, out_.threads.size());
    if (is_new) out_.threads.push_back({std::move(who)});
    out_.threads[place->second].regions.push_back(std::move(totals));
  }

  const Resolved& resolved_;
  const Word fingerprint_;
  MarkerContents out_;
  std::map<Word, std::size_t> threads_;  // Indexes into the contents' threads.
  std::vector<std::string> unended_;
};

}  // namespace

Result<Resolved> MarkerRequest::resolve(const Platform& opened) const {
  Query own = query;
  own.target = Target::calling_thread();
  Resolved resolved = PMUKIT_TRY(count::resolve(opened, own));
  if (leaves_out_uncore) PMUKIT_TRY(leave_out_uncore(resolved, own));
  return resolved;
}

void MarkerSlot::begin_call() noexcept { words_.front() = 1; }

void MarkerSlot::end_call(std::uint64_t calls, const Times& times, const Totals& totals) noexcept {
  const std::size_t size = words_per_copy(totals);
  const std::span<Word> copy = words_.subspan(1 + calls % 2 * size, size);
  const auto nanoseconds = [](std::optional<double> seconds) {
    return seconds ? static_cast<Word>(std::llround(*seconds * 1e9)) : kNoTime;
  };
  copy[kCallsWord] = calls;
  copy[kElapsedWord] = nanoseconds(times.elapsed);
  copy[kUserWord] = nanoseconds(times.user);
  copy[kSystemWord] = nanoseconds(times.system);
  Word* word = copy.data() + kFirstSumWord;
  for (const Sum& sum : totals.sums) {
    std::memcpy(word, &sum, sizeof sum);
    word += kWordsPerSum;
  }
  std::ranges::copy(totals.task_time, word);
  copy[kChecksumWord] = checksum_of(copy);
  __atomic_store_n(words_.data(), 0, __ATOMIC_RELEASE);
}

std::optional<MarkerWriter> MarkerWriter::attach(std::string_view address) {
  const std::vector<std::string_view> parts = split(address, ':');
  if (parts.size() != 3) return std::nullopt;
  // The numbers may be another process's by now, or on this node. Only the name proves that it is the file.
  const std::string wanted = format("/memfd:{} (deleted)", memfd_name(parts[2]));
  for (const std::string_view process : {std::string_view("self"), parts[0]}) {
    const std::string path = format("/proc/{}/fd/{}", process, parts[1]);
    if (link_target(path) != wanted) continue;
    const Fd fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
    struct stat status {};
    if (!fd || link_target(format("/proc/self/fd/{}", fd.get())) != wanted || fstat(fd.get(), &status) != 0)
      continue;
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size <= kHeaderWords * sizeof(Word)) continue;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
    if (start == MAP_FAILED) continue;
    madvise(start, size, MADV_DONTDUMP);
    return MarkerWriter(Mapping(start, size));
  }
  return std::nullopt;
}

MarkerWriter::MarkerWriter(Mapping file)
    : file_(std::move(file)), rank_(own_rank().value_or(Rank{.number = -1}).number) {}

std::span<Word> MarkerWriter::words() const {
  return {reinterpret_cast<Word*>(file_.bytes().data()), file_.bytes().size() / sizeof(Word)};
}

Result<MarkerRequest> MarkerWriter::request() const {
  WordReader file(words().subspan(kHeaderWords));
  WordReader record(file.take(file.number() >> 32));
  MarkerRequest request;
  Query& query = request.query;
  for (std::string* text :
       {&request.refusal, &request.platform.cpu, &request.platform.sysroot, &query.dialect})
    *text = record.text();
  for (std::vector<std::string>* list :
       {&request.platform.catalogs, &query.events, &query.metrics, &query.command})
    *list = record.texts();
  query.topdown_level = record.id();
  query.detail = record.id();
  query.levels = static_cast<Levels>(record.number());
  query.merge = record.number() != 0;
  query.scale = record.number() != 0;
  request.leaves_out_uncore = record.number() != 0;
  request.platform.counting = true;
  if (words()[kVersionWord] == kMarkerVersion && !record.failed()) return request;
  return fail(ErrorKind::unsupported, "its library is of another version of pmukit",
              "link it with this installation");
}

std::vector<Word> marker_file_start(const MarkerRequest& request) {
  const Query& query = request.query;
  WordWriter out;
  out.words.resize(kHeaderWords + 1);
  for (const std::string* text :
       {&request.refusal, &request.platform.cpu, &request.platform.sysroot, &query.dialect})
    out.text(*text);
  for (const std::vector<std::string>* list :
       {&request.platform.catalogs, &query.events, &query.metrics, &query.command})
    out.texts(*list);
  out.id(query.topdown_level);
  out.id(query.detail);
  out.number(static_cast<Word>(query.levels));
  out.number(query.merge ? 1 : 0);
  out.number(query.scale ? 1 : 0);
  out.number(request.leaves_out_uncore ? 1 : 0);
  out.words[kVersionWord] = kMarkerVersion;
  out.words[kUsedWord] = out.words.size();
  out.words[kHeaderWords] = head_of(out.words.size() - kHeaderWords - 1, kRequestRecord);
  return std::move(out.words);
}

std::span<Word> MarkerWriter::add_record(std::uint32_t kind, std::span<const Word> fixed, std::size_t spare) {
  const std::span<Word> file = words();
  const std::size_t length = fixed.size() + spare;
  const Word at = __atomic_fetch_add(&file[kUsedWord], 1 + length, __ATOMIC_RELAXED);
  if (at >= file.size() || length >= file.size() - at) return {};
  __atomic_store_n(&file[at], head_of(length, kUnfinishedRecord), __ATOMIC_SEQ_CST);
  const std::span<Word> record = file.subspan(at + 1, length);
  std::ranges::copy(fixed, record.begin());
  // Touched now, so that no call of the region has to fault its pages in.
  std::ranges::fill(record.last(spare), 0);
  __atomic_store_n(&file[at], head_of(length, kind), __ATOMIC_RELEASE);
  return record.last(spare);
}

void MarkerWriter::add_note(std::string_view text) {
  WordWriter out;
  out.text(text);
  add_record(kNoteRecord, out.words, 0);
}

void MarkerWriter::add_outcome(MemberIndex member, const Outcome& outcome) {
  WordWriter out;
  out.number(static_cast<Word>(member));
  out.number(outcome.opened);
  out.number(outcome.user_only ? 1 : 0);
  out.number(outcome.system_wide ? 1 : 0);
  out.text(outcome.failure ? without_place(*outcome.failure) : "");
  add_record(kOutcomeRecord, out.words, 0);
}

std::uint64_t MarkerWriter::new_thread() {
  return __atomic_fetch_add(&words()[kThreadsWord], 1, __ATOMIC_RELAXED);
}

MarkerSlot MarkerWriter::add_region(const Resolved& resolved, std::uint64_t thread, const ThreadIdentity& who,
                                    const RegionNames& names, RegionIndex region, RegionIndex leader_in) {
  WordWriter out;
  out.number(fingerprint_of(resolved));
  out.number(thread);
  for (const int id : {who.rank, who.process, who.thread}) out.id(id);
  out.text(who.comm);
  out.path(names, region);
  out.path(names, leader_in);
  return MarkerSlot(add_record(kRegionRecord, out.words, 1 + 2 * words_per_copy(Totals(resolved))));
}

MarkerContents parse_marker_records(std::span<const Word> words, const Resolved& resolved) {
  return RecordParser(resolved).parse(words);
}

Result<MarkerFile> MarkerFile::create(const MarkerRequest& request) {
  const std::vector<Word> start = marker_file_start(request);
  rlimit largest{};
  getrlimit(RLIMIT_FSIZE, &largest);
  MarkerFile file;
  file.capacity_ = std::min<rlim_t>(kMarkerFileBytes, largest.rlim_cur) / sizeof(Word);
  file.taken_ = start.size();
  if (file.capacity_ <= start.size()) return fail_errno(EFBIG, "make the file of regions", {});

  const std::string token = format("{:016x}", kernel::live().now());
  // With file capabilities, this process's /proc is closed to the command, which must then inherit the file.
  const unsigned flags = MFD_ALLOW_SEALING | (getauxval(AT_SECURE) != 0 ? 0 : MFD_CLOEXEC);
  file.fd_ = Fd(memfd_create(memfd_name(token).c_str(), flags));
  if (!file.fd_ || ftruncate(file.fd_.get(), static_cast<off_t>(file.capacity_ * sizeof(Word))) != 0 ||
      fcntl(file.fd_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return fail_errno(errno, "make the file of regions", {});
  }
  PMUKIT_TRY(write_all(file.fd_.get(),
                       {reinterpret_cast<const char*>(start.data()), start.size() * sizeof(Word)},
                       "the file of regions"));
  file.address_ = format("{}:{}:{}", getpid(), file.fd_.get(), token);
  return file;
}

Result<std::vector<Word>> MarkerFile::take_records() {
  const auto read_at = [&](std::span<Word> words, Word at) -> Result<void> {
    if (words.empty() ||
        pread(fd_.get(), words.data(), words.size_bytes(), static_cast<off_t>(at * sizeof(Word))) >= 0)
      return {};
    return fail_errno(errno, "read the file of regions", {});
  };
  Word used = 0;
  PMUKIT_TRY(read_at({&used, 1}, kUsedWord));
  overflowed_ = used > capacity_;
  std::vector<Word> records(std::clamp(used, taken_, capacity_) - taken_);
  PMUKIT_TRY(read_at(records, taken_));
  taken_ += records.size();
  return records;
}

}  // namespace pmukit::count
