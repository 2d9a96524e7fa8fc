#include "base/rank.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <map>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

struct LauncherVariables {
  const char* rank;
  const char* size;
  const char* local;
  const char* job;
};

/// A batch script has SLURM_PROCID too, but only a step has its size.
constexpr LauncherVariables kSlurm = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
                                      "SLURM_STEP_ID"};
/// Slurm comes last: mpirun starts its daemons as a step, whose variables all their ranks inherit.
constexpr std::array kLaunchers = {LauncherVariables{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                                     "OMPI_COMM_WORLD_LOCAL_RANK", "PMIX_NAMESPACE"},
                                   LauncherVariables{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "PMI_JOBID"},
                                   kSlurm};

constexpr std::string_view kRankField = "{rank}";
constexpr std::string_view kPidField = "{pid}";
constexpr std::string_view kHostField = "{host}";
constexpr std::string_view kRankSuffix = ".rank";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> as_rank(std::string_view text) {
  const std::optional<std::uint64_t> number = parse_unsigned(text, 10);
  return number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

bool has_field(std::string_view name, std::string_view field) { return name.find(field) != name.npos; }

/// The field that `text` starts with; empty if there is none.
std::string_view leading_field(std::string_view text) {
  for (const std::string_view field : {kRankField, kPidField, kHostField}) {
    if (text.starts_with(field)) return field;
  }
  return {};
}

bool has_any_field(std::string_view name) {
  return has_field(name, kRankField) || has_field(name, kPidField) || has_field(name, kHostField);
}

bool matches_fields(std::string_view pattern, std::string_view name) {
  // For each length of the name's start: whether the pattern so far matches it.
  std::vector<bool> matched(name.size() + 1);
  matched[0] = true;
  while (!pattern.empty()) {
    const std::string_view field = leading_field(pattern);
    std::vector<bool> next(matched.size());
    for (std::size_t i = 0; i < name.size(); ++i) {
      next[i + 1] = field.empty() ? matched[i] && name[i] == pattern[0]
                                  : (matched[i] || next[i]) && (field == kHostField || is_digit(name[i]));
    }
    matched = std::move(next);
    pattern.remove_prefix(std::max<std::size_t>(field.size(), 1));
  }
  return matched.back();
}

/// Appends the files under `folder` that `pattern` matches, in natural order.
void add_matches(std::vector<std::string>& paths, const std::string& folder, std::string_view pattern) {
  const auto [part, rest] = cut(pattern, '/');
  std::vector<std::string> names = {std::string(part)};
  if (has_any_field(part)) {
    names = list_folder(folder + ".").value_or(std::vector<std::string>());
    // A host's name may be anything, but these are older recordings.
    std::erase_if(names, [wanted = part](const std::string& name) {
      return !matches_fields(wanted, name) || (name.ends_with(".old") && !wanted.ends_with(".old"));
    });
  }
  for (const std::string& name : names) {
    if (!rest.empty()) {
      add_matches(paths, folder + name + '/', rest);
    } else if (exists(folder + name)) {
      paths.push_back(folder + name);
    }
  }
}

/// A job leaves alone the file that an earlier run without ranks wrote, and it would be read in the job's
/// place.
Result<void> check_not_outdated(const std::string& name, const struct stat& file) {
  const std::string first = format("{}{}0", name, kRankSuffix);
  struct stat of_rank {};
  const auto time = [](const struct stat& each) {
    return std::pair(each.st_mtim.tv_sec, each.st_mtim.tv_nsec);
  };
  if (stat(first.c_str(), &of_rank) != 0 || time(of_rank) <= time(file)) return {};
  return fail(ErrorKind::ambiguous, format("it is older than the ranks' files beside it, such as {}", first),
              format("name them as '{}{}{}', or move one kind away", name, kRankSuffix, kRankField), name);
}

}  // namespace

std::optional<Rank> own_rank() {
  for (const LauncherVariables& names : kLaunchers) {
    const std::optional<int> number = as_rank(variable(names.rank));
    const std::optional<int> size = as_rank(variable(names.size));
    if (!number || !size) continue;
    if (*size < 2 || *number >= *size) break;
    Rank rank{*number, *size, as_rank(variable(names.local)), std::string(variable(names.job))};
    // Slurm's PMI-2 plugin leaves the rest to Slurm's own variables.
    if (!rank.local && as_rank(variable(kSlurm.rank)) == number) rank.local = as_rank(variable(kSlurm.local));
    if (const std::string_view job = variable("SLURM_JOB_ID"); !job.empty())
      rank.job = format("{}.{}", job, rank.job);
    return rank;
  }
  return std::nullopt;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string expand_output_name(std::string_view name) {
  std::string path;
  while (!name.empty()) {
    const std::string_view field = leading_field(name);
    if (field.empty()) path += name[0];
    if (field == kRankField) append(path, "{}", own_rank().value_or(Rank()).number);
    if (field == kPidField) append(path, "{}", getpid());
    if (field == kHostField) path += host_name();
    name.remove_prefix(std::max<std::size_t>(field.size(), 1));
  }
  return path;
}

std::string own_output_name(std::string_view name) {
  std::string path = expand_output_name(name);
  const std::optional<Rank> rank = own_rank();
  if (!rank || name.empty() || name == "-" || has_field(name, kRankField) || has_field(name, kPidField))
    return path;
  struct stat status {};
  const bool is_descriptor =
      path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  if (is_descriptor || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) return path;
  return rank_in_name(path) == rank->number ? path : format("{}{}{}", path, kRankSuffix, rank->number);
}

std::optional<int> rank_in_name(std::string_view path) {
  const std::size_t at = path.rfind(kRankSuffix);
  return at == path.npos ? std::nullopt : as_rank(path.substr(at + kRankSuffix.size()));
}

Result<std::vector<std::string>> expand_input_names(std::span<const std::string> names) {
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    const std::size_t before = paths.size();
    if (struct stat file{}; name != "-" && stat(name.c_str(), &file) == 0) {
      PMUKIT_TRY(check_not_outdated(name, file));
    } else if (name != "-") {
      add_matches(paths, "", format("{}{}{}", name, kRankSuffix, kRankField));
      if (paths.size() == before && has_any_field(name)) add_matches(paths, "", name);
      if (paths.size() == before && has_any_field(name))
        return fail(ErrorKind::bad_input, "no file has a name of this form", "check the path", name);
    }
    if (paths.size() == before) paths.push_back(name);
  }
  std::map<std::pair<dev_t, ino_t>, const std::string*> seen;
  for (const std::string& path : paths) {
    struct stat file {};
    if (paths.size() == 1 || (path == "-" ? fstat(STDIN_FILENO, &file) : stat(path.c_str(), &file)) != 0)
      continue;
    if (const auto [first, is_new] = seen.try_emplace({file.st_dev, file.st_ino}, &path); !is_new) {
      return fail(ErrorKind::usage,
                  format("it is the same file as {}, and would count twice", *first->second), "name it once",
                  path);
    }
  }
  return paths;
}

}  // namespace pmukit
