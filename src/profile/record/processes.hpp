// The threads and mappings of what is sampled, as of the last record, and the binaries that they name.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "base/file.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/unwind/walker.hpp"

namespace pmukit::record {

struct Binary {
  std::string path;
  std::string build_id;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool has_code = false;
  bool is_sampled = false;
  Fd file;  // From its first sample on, so that it may be deleted meanwhile.
  std::unique_ptr<unwind::CallFrames> call_frames;
};

/// Opens `path` if it is the very binary that was mapped.
[[nodiscard]] Fd open_if_same(const Binary& binary, const std::string& path);

class Processes;

class Process final : public unwind::Code {
 public:
  Process(Processes& owner, std::uint32_t pid) : owner_(&owner), pid_(pid) {}

  [[nodiscard]] const std::map<std::uint32_t, std::string>& threads() const { return threads_; }

  /// Writes the records that a reader needs in order to start from here.
  void describe(perfdata::Encoder& encoder) const;

  /// Takes note that a sample has this address among its frames.
  void mark_sampled(std::uint64_t address) {
    const std::uint64_t page = address >> 12;
    if (std::exchange(marked_pages_[page % marked_pages_.size()], page) != page) region_at(address);
  }
  unwind::CodeInfo at(std::uint64_t address) override;
  unwind::Word instructions_at(std::uint64_t address) override;

 private:
  friend class Processes;
  struct Region {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::uint32_t protection = 0;
    std::uint32_t flags = 0;
    Binary* binary = nullptr;
  };

  /// Null unless there is code at the address.
  const Region* region_at(std::uint64_t address) {
    return address - recent_.start < recent_.end - recent_.start ? &recent_ : find_region(address);
  }
  const Region* find_region(std::uint64_t address);
  void add(const Region& region);
  [[nodiscard]] Fd open_file(const Region& region) const;

  Processes* owner_;
  std::uint32_t pid_;
  std::map<std::uint32_t, std::string> threads_;  // Their names.
  std::map<std::uint64_t, Region> regions_;       // By their ends.
  Region recent_;
  std::array<std::uint64_t, 64> marked_pages_{};
};

class Processes {
 public:
  /// Without `build_ids`, no file is read for one.
  explicit Processes(bool build_ids) : with_build_ids_(build_ids) {}
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;

  enum class Mappings : std::uint8_t { none, code, all };
  /// Learns from /proc of a process that was there before the recording.
  void add_running(int pid, Mappings mappings);
  /// Takes any record of the kernel's but a sample, in order of time.
  void see(const perfdata::Record& record);

  /// Null if it isn't known.
  Process* find(std::uint32_t pid);
  [[nodiscard]] const std::unordered_map<std::uint32_t, Process>& all() const { return processes_; }

  using BinaryKey = std::tuple<std::string, std::string, std::uint64_t, std::uint64_t>;
  [[nodiscard]] const std::map<BinaryKey, Binary>& binaries() const { return binaries_; }
  /// The build id of each binary so far, as in Feature::build_ids.
  [[nodiscard]] const std::string& build_ids() const { return build_ids_; }

 private:
  friend class Process;
  Process& process(std::uint32_t pid) { return processes_.try_emplace(pid, *this, pid).first->second; }
  void forget(std::uint32_t pid);
  void add_map(const perfdata::MapRecord& map);
  void identify(Binary& binary, const Fd& file);

  bool with_build_ids_;
  std::unordered_map<std::uint32_t, Process> processes_;
  Process* recent_ = nullptr;
  std::map<BinaryKey, Binary> binaries_;
  std::set<std::string> listed_;  // The paths in `build_ids_`.
  std::string build_ids_;
  std::size_t open_files_ = 0;
};

}  // namespace pmukit::record
