// The shared memory through which `stat` tells a program what to count in its regions, and gets the counts.
//
// `stat` makes the file, writes its request there, and names it in the command's environment. Each process
// that marks a region maps it and appends records. A thread rewrites its record of a region at the end of
// each call, so nothing is lost to a crash, a signal or `_exit`, and nothing needs to be closed.
#pragma once

#include <span>

#include "base/file.hpp"
#include "count/regions/summary.hpp"

namespace pmukit::count {

inline constexpr const char* kMarkerVariable = "PMUKIT_REGIONS";

/// What to count in each region.
struct MarkerRequest {
  PlatformOptions platform;
  Query query;          // Its events and metrics, and how they are counted. Paths are absolute.
  std::string refusal;  // If set, nothing is counted, and a program that marks a region has this noted.
  bool leaves_out_uncore = false;  // Another rank counts the node's.

  /// Both sides resolve it, and so have the same members.
  [[nodiscard]] Result<Resolved> resolve(const Platform& opened) const;
};

/// One thread's record of one region. Only that thread may use it. Neither call allocates.
class MarkerSlot {
 public:
  MarkerSlot() = default;
  explicit MarkerSlot(std::span<std::uint64_t> words) : words_(words) {}

  explicit operator bool() const { return !words_.empty(); }
  void begin_call() noexcept;
  /// Takes the totals of all the calls so far.
  void end_call(std::uint64_t calls, const Times& times, const Totals& totals) noexcept;

 private:
  std::span<std::uint64_t> words_;
};

/// The program's side. Any thread may use it, and so may a forked child.
class MarkerWriter {
 public:
  /// Maps the file that the variable's value names. None if it is gone, or is on another machine.
  static std::optional<MarkerWriter> attach(std::string_view address);
  /// `file` starts with `marker_file_start`, and is otherwise zeros.
  explicit MarkerWriter(Mapping file);

  /// An error if another version of pmukit made the file.
  [[nodiscard]] Result<MarkerRequest> request() const;
  void add_note(std::string_view text);
  void add_outcome(MemberIndex member, const Outcome& outcome);
  /// This process's; -1 outside a parallel job.
  [[nodiscard]] int rank() const { return rank_; }
  /// A number that no other thread of any process gets.
  std::uint64_t new_thread();
  /// The slot is empty if the file is full.
  MarkerSlot add_region(const Resolved& resolved, std::uint64_t thread, const ThreadIdentity& who,
                        const RegionNames& names, RegionIndex region, RegionIndex leader_in);

 private:
  std::span<std::uint64_t> add_record(std::uint32_t kind, std::span<const std::uint64_t> words,
                                      std::size_t spare);
  [[nodiscard]] std::span<std::uint64_t> words() const;

  Mapping file_;
  int rank_;
};

/// The first words of a file: its header and the request.
[[nodiscard]] std::vector<std::uint64_t> marker_file_start(const MarkerRequest& request);

/// What programs have written.
struct MarkerContents {
  RegionNames names;
  std::vector<ThreadTotals> threads;
  Findings findings;
  std::vector<std::string> notes;
};

/// Skips any record that is unfinished or malformed.
[[nodiscard]] MarkerContents parse_marker_records(std::span<const std::uint64_t> words,
                                                  const Resolved& resolved);

/// `stat`'s side.
class MarkerFile {
 public:
  static Result<MarkerFile> create(const MarkerRequest& request);

  /// The value for kMarkerVariable.
  [[nodiscard]] const std::string& address() const { return address_; }
  /// The records that were added since the last call.
  Result<std::vector<std::uint64_t>> take_records();
  /// Whether any record had no room, as of the last `take_records`.
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  Fd fd_;
  std::string address_;
  std::uint64_t capacity_ = 0;  // In words, as is the next.
  std::uint64_t taken_ = 0;
  bool overflowed_ = false;
};

}  // namespace pmukit::count
