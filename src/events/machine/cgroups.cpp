#include "events/machine/cgroups.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

/// The places of the first pair of braces, and of its own commas. Empty if there is no pair.
std::vector<std::size_t> first_braces(std::string_view pattern) {
  std::vector<std::size_t> marks;
  int depth = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\') ++at;
    if ((c == '{' && ++depth == 1) || (c == ',' && depth == 1)) marks.push_back(at);
    if (c != '}' || depth == 0 || --depth != 0) continue;
    marks.push_back(at);
    return marks;
  }
  return {};
}

Result<std::vector<std::string>> expand_braces(const std::string& whole) {
  std::vector<std::string> done;
  std::vector<std::string> rest = {whole};
  while (!rest.empty()) {
    if (done.size() + rest.size() > CgroupGlobs::kMostAlternatives) {
      return fail(ErrorKind::limit,
                  format("its braces stand for more than {} names", CgroupGlobs::kMostAlternatives),
                  "use * or [...] instead", whole);
    }
    const std::string pattern = std::move(rest.back());
    rest.pop_back();
    const std::vector<std::size_t> marks = first_braces(pattern);
    if (marks.empty()) done.push_back(pattern);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      rest.push_back(pattern.substr(0, marks.front()) +
                     pattern.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                     pattern.substr(marks.back() + 1));
    }
  }
  return done;
}

/// Unlike `split`, keeps the blanks at the ends of a name.
std::vector<std::string_view> names_in_path(std::string_view path) {
  std::vector<std::string_view> names;
  while (!path.empty()) {
    const auto [name, rest] = cut(path, '/');
    if (!name.empty() && name != ".") names.push_back(name);
    path = rest;
  }
  return names;
}

std::string real_path_of(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  return realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : "";
}

/// The number after `key` in a file of "key number" lines.
std::optional<std::uint64_t> keyed_number(const std::string& path, std::string_view key) {
  const std::string text = read_text_file(path).value_or("");
  for (const std::string_view line : lines(text)) {
    if (const auto [name, number] = cut(line, ' '); name == key) return parse_unsigned(number, 10);
  }
  return std::nullopt;
}

}  // namespace

Result<CgroupGlobs> CgroupGlobs::of_patterns(std::string mount, std::span<const std::string> patterns) {
  CgroupGlobs globs;
  globs.mount_ = std::move(mount);
  for (const std::string& written : patterns) {
    for (const std::string& expanded : PMUKIT_TRY(expand_braces(written))) {
      std::string_view pattern = expanded;
      if (pattern.starts_with(globs.mount_ + "/")) pattern.remove_prefix(globs.mount_.size());
      const std::vector<std::string_view> names = names_in_path(trim(pattern));
      if (names.size() > kDeepest)
        return fail(ErrorKind::limit, format("it is more than {} cgroups deep", kDeepest), {}, written);
      const auto wild = std::ranges::find_if(
          names, [](std::string_view name) { return name.find_first_of("*?[\\") != std::string_view::npos; });
      globs.add(names, static_cast<std::size_t>(wild - names.begin()));
    }
  }
  return globs;
}

CgroupGlobs CgroupGlobs::of_paths(std::string mount, std::span<const std::string> paths) {
  CgroupGlobs globs;
  globs.mount_ = std::move(mount);
  for (const std::string& path : paths) {
    const std::vector<std::string_view> names = names_in_path(path);
    if (names.size() <= kDeepest) globs.add(names, names.size());
  }
  return globs;
}

/// The first `plain` names have no wildcard.
void CgroupGlobs::add(std::span<const std::string_view> names, std::size_t plain) {
  std::string path;
  for (std::size_t depth = 0; depth <= plain; ++depth) {
    plain_[path] |= std::uint64_t{1} << (names.size() - depth);
    if (depth < plain) path.append("/").append(names[depth]);
  }
  if (plain < names.size()) wild_.emplace_back(names.begin(), names.end());
}

std::uint64_t CgroupGlobs::wild_levels(const std::string& path) const {
  if (wild_.empty()) return 0;
  const std::vector<std::string_view> names = names_in_path(path);
  const auto fits = [](std::string_view name, const std::string& pattern) {
    return fnmatch(pattern.c_str(), std::string(name).c_str(), FNM_PERIOD) == 0;
  };
  std::uint64_t levels = 0;
  for (const std::vector<std::string>& glob : wild_) {
    if (names.size() <= glob.size() && std::equal(names.begin(), names.end(), glob.begin(), fits))
      levels |= std::uint64_t{1} << (glob.size() - names.size());
  }
  return levels;
}

std::uint64_t CgroupGlobs::levels(const std::string& path) const {
  const auto plain = plain_.find(path);
  return wild_levels(path) | (plain != plain_.end() ? plain->second : 0);
}

std::vector<std::string> CgroupGlobs::candidates(const std::string& path) const {
  const std::string start = path + "/";
  std::vector<std::string> paths;
  // These need no listing, which a folder on the way may not allow.
  for (auto at = plain_.lower_bound(start); at != plain_.end() && at->first.starts_with(start); ++at) {
    if (at->first.find('/', start.size()) == std::string::npos) paths.push_back(at->first);
  }
  if (wild_levels(path) >> 1 == 0) return paths;
  for (const std::string& name : list_folder(mount_ + start).value_or(std::vector<std::string>())) {
    if (!plain_.contains(start + name)) paths.push_back(start + name);
  }
  return paths;
}

std::optional<std::string> cgroup_path(const std::string& mount, const std::string& name) {
  std::string folder = real_path_of(format("{}/{}", mount, name));
  if (folder.empty() && name.starts_with('/')) folder = real_path_of(name);
  if (!(folder + "/").starts_with(mount + "/")) return std::nullopt;
  return folder.substr(mount.size());
}

std::optional<std::chrono::nanoseconds> most_cpu_time(const std::string& folder) {
  // In this order, a task that leaves in between is in one or the other.
  const std::optional<std::uint64_t> populated = keyed_number(folder + "/cgroup.events", "populated");
  const std::optional<std::uint64_t> used = keyed_number(folder + "/cpu.stat", "usage_usec");
  if (!populated || !used) return std::nullopt;
  // The kernel adds a running task's time at each tick.
  timespec tick{};
  if (*populated != 0) clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return std::chrono::microseconds(*used) + std::chrono::nanoseconds(tick.tv_nsec);
}

}  // namespace pmukit
