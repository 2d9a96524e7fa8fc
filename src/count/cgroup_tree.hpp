// The cgroups that match some globs, as they come and go.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "events/machine/cgroups.hpp"

namespace pmukit::count {

/// A cgroup's inode number, which a later one of the same name won't have.
enum class CgroupId : std::uint64_t {};

struct CgroupChange {
  enum class Kind : std::uint8_t {
    made,
    removed,
    missed,  // It came and went before it could be looked at, so it has no id.
  };
  Kind kind = Kind::made;
  std::string path;
  CgroupId id{};
  /// When it was made, if it has been counted from then on.
  std::optional<std::uint64_t> counted_since;
};

/// Knows each cgroup that matches or is on the way to a match. A subclass has the kernel tell of changes, and
/// the folders are listed only at first and when some notice was lost.
class CgroupTree {
 public:
  explicit CgroupTree(CgroupGlobs globs) : globs_(std::move(globs)) {}
  CgroupTree(const CgroupTree&) = delete;
  CgroupTree& operator=(const CgroupTree&) = delete;
  virtual ~CgroupTree() = default;

  [[nodiscard]] const CgroupGlobs& globs() const { return globs_; }
  /// Call `take_changes` when this is readable.
  [[nodiscard]] virtual int descriptor() const = 0;
  /// In order, for the cgroups that match. The first call gives those that are there.
  std::vector<CgroupChange> take_changes();
  /// If some folder has no notices, has the next `take_changes` list them all. Call it now and then.
  void retry() { outdated_ = outdated_ || has_unwatched_; }
  /// How often the kernel dropped notices of new cgroups. Any that had gone by the next listing is unknown.
  [[nodiscard]] virtual std::uint64_t lost_notices() const = 0;

 protected:
  struct Folder {
    CgroupId id{};
    std::uint64_t levels = 0;  // As CgroupGlobs::levels.
  };
  enum class Watch : std::uint8_t { begun, impossible, notice_follows };

  /// Takes what the kernel has told. False if some of that was lost.
  virtual bool read_notices() = 0;
  /// For a folder that a listing found.
  virtual Watch watch(const std::string& path, const Folder& folder) = 0;
  virtual void forget(const std::string& path, const Folder& folder) = 0;
  /// After a listing.
  virtual void settle() {}

  /// Brings a path, and all below it, up to date.
  void scan(const std::string& path);
  void add(const std::string& path, const Folder& folder, std::optional<std::uint64_t> counted_since);
  /// With all below it.
  void remove(const std::string& path);
  void add_missed(const std::string& path) { changes_.push_back({CgroupChange::Kind::missed, path}); }
  [[nodiscard]] const Folder* find(const std::string& path) const;
  [[nodiscard]] std::optional<CgroupId> id_at(const std::string& path) const;

 private:
  [[nodiscard]] std::vector<std::string> known_children(const std::string& path) const;

  CgroupGlobs globs_;
  std::map<std::string, Folder> folders_;
  std::vector<CgroupChange> changes_;
  bool outdated_ = true;
  bool has_unwatched_ = false;
};

/// Hears of cgroups through inotify, so always some time after they were made.
class InotifyCgroupTree final : public CgroupTree {
 public:
  explicit InotifyCgroupTree(CgroupGlobs globs);

  [[nodiscard]] int descriptor() const override { return inotify_.get(); }
  [[nodiscard]] std::uint64_t lost_notices() const override { return overflows_; }

 private:
  bool read_notices() override;
  Watch watch(const std::string& path, const Folder& folder) override;
  void forget(const std::string& path, const Folder& folder) override;
  void take_notice(const std::string& path, bool made);

  Fd inotify_;
  std::map<int, std::string> paths_;    // By inotify's number.
  std::map<std::string, int> numbers_;  // By path, since the folders above a mount may repeat its inodes.
  std::uint64_t overflows_ = 0;
};

}  // namespace pmukit::count
