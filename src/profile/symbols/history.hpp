// The threads, processes and mappings of a recording, over time.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/perfdata/records.hpp"
#include "profile/symbols/address_space.hpp"
#include "profile/symbols/interning.hpp"

namespace pmukit::profile {

/// Code as the recording names it.
struct Image {
  enum class Kind : std::uint8_t { file, vdso, anonymous, kernel, module, kernel_made, other };
  Kind kind = Kind::other;
  std::string path;         // For Kind::kernel_made, the name of its one function.
  std::string build_id;     // Empty unless the mapping's own record had it.
  std::uint32_t pid = 0;    // A process that mapped it.
  std::uint64_t inode = 0;  // 0 if unknown, as it is beside a build id.
};

/// The symbol by which a recording says where its kernel was.
struct KernelAnchor {
  std::string symbol;
  std::uint64_t address = 0;
};

class History {
 public:
  /// Threads' names go into `names`.
  explicit History(Names& names) : names_(names) {}

  /// Takes records in any order, and ignores those of other kinds. False if one is malformed.
  bool add(const perfdata::Record& record, std::uint64_t time);
  /// Takes the time of any record, of a sample too.
  void add_time(std::uint64_t time) {
    if (time != 0) duration_ = {std::min(duration_.first, time), std::max(duration_.last, time)};
  }
  /// Call after the last `add`; or after each batch, if none is older than the one before.
  void replay();
  /// How many changes have been replayed, which is what its memory follows.
  [[nodiscard]] std::size_t size() const { return replayed_; }

  // `valid` is narrowed to times that have the same answer.
  NameId name_of(std::uint32_t tid, std::uint64_t time, Interval& valid);
  AddressSpace& space_of(std::uint32_t pid, std::uint64_t time, Interval& valid);
  AddressSpace& kernel_space() { return kernel_space_; }

  [[nodiscard]] const Table<ImageId, Image>& images() const { return images_; }
  /// From the first record that has a time to the last.
  [[nodiscard]] const Interval& duration() const { return duration_; }
  [[nodiscard]] const KernelAnchor& anchor() const { return anchor_; }

 private:
  struct Change {
    enum class Kind : std::uint8_t { map, rename, exec, fork, adopt };
    Kind kind = Kind::map;
    std::uint64_t time = 0;
    perfdata::ForkRecord task;  // The parent's ids are set only for `fork` and `adopt`.
    NameId name{};
    Region region;
  };
  template <class T>
  using Timelines = std::unordered_map<std::uint32_t, std::vector<std::pair<std::uint64_t, T>>>;

  void add_map(const perfdata::MapRecord& map, bool of_kernel, std::uint64_t time);
  void add_region(std::uint32_t pid, Image image, Region region);
  void apply(const Change& change);
  AddressSpace& start_space(std::uint32_t pid, std::uint64_t time, AddressSpace* parent = nullptr);

  Names& names_;
  std::vector<Change> changes_;
  std::size_t replayed_ = 0;
  Table<ImageId, Image> images_ = {{Image::Kind::kernel, std::string(perfdata::kKernelName)}};
  std::unordered_map<std::string, ImageId> image_ids_;
  KernelAnchor anchor_;
  Interval duration_{UINT64_MAX, 0};
  Timelines<NameId> thread_names_;
  Timelines<AddressSpace*> process_spaces_;
  std::deque<AddressSpace> spaces_;
  AddressSpace kernel_space_{perfdata::kKernelPid};
  AddressSpace no_space_{0};
};

}  // namespace pmukit::profile
