#include "tools/import/linux.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "events/toml/node.hpp"
#include "tools/import/json_rows.hpp"
#include "tools/import/mapfile.hpp"
#include "tools/import/paths.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace {

/// arch/arm64/VENDOR/MODEL/sys is the deepest that Linux reads.
constexpr int kDeepestModelFolder = 3;

/// "6.12.122", from the Makefile at the top of the tree that holds `folder`.
std::string linux_version(std::string folder) {
  for (int depth = 0; depth < 8; ++depth, folder += "/..") {
    const Result<std::string> makefile = read_user_file(folder + "/Makefile");
    if (!makefile) continue;
    std::vector<std::string_view> parts;
    for (const std::string_view line : lines(*makefile)) {
      const auto [key, value] = cut(line, '=');
      if (key == "VERSION " || key == "PATCHLEVEL " || key == "SUBLEVEL ") parts.push_back(trim(value));
    }
    if (parts.size() == 3) return join(parts, ".");
  }
  return "unknown";
}

/// Nothing in the name of powerpc/compat says whose it is.
std::string model_of_folder(std::string_view name) {
  return name == "compat" ? "power_compat" : to_lower(name);
}

/// The outcome of reading a row, or a note in its place.
Result<void> excuse(catalog::Draft& draft, BadRows bad_rows, Result<void> outcome) {
  if (outcome || bad_rows == BadRows::fail) return outcome;
  draft.notes.push_back(format("{}: left out, since {}", outcome.error().place, outcome.error().cause));
  return {};
}

/// Reads the folders of one architecture.
class LinuxReader {
 public:
  LinuxReader(catalog::Draft& draft, const std::string& folder, BadRows bad_rows = BadRows::fail)
      : draft_(draft), bad_rows_(bad_rows) {
    add_source(draft, {std::string(kLinuxSource), linux_version(folder), "GPL-2.0"});
  }

  /// The files beside the mapfile hold the rows that models refer to with ArchStdEvent.
  Result<void> read_standard_rows(const std::string& folder) {
    for (const std::string& name : PMUKIT_TRY(list_folder(folder))) {
      if (!has_suffix(name, ".json")) continue;
      for (JsonRow& row : PMUKIT_TRY(read_json_rows(format("{}/{}", folder, name))).rows) {
        for (const std::string_view key : {"EventName", "MetricName"}) {
          if (!row[key].empty()) standard_[to_lower(row[key])] = row;
        }
      }
    }
    return {};
  }

  Result<void> read_folder(const std::string& folder, const std::string& model, int depth) {
    std::vector<std::string> names = PMUKIT_TRY(list_folder(folder));
    // Messages suggest the first model that has an event, which should be a real CPU.
    std::stable_partition(names.begin(), names.end(),
                          [](const std::string& name) { return name != "compat"; });
    for (const std::string& name : names) {
      const std::string path = format("{}/{}", folder, name);
      if (name.starts_with('.')) continue;
      if (has_suffix(name, ".json")) {
        if (depth > 0) PMUKIT_TRY(read_file(path, model));
      } else if (depth < kDeepestModelFolder && is_folder(path)) {
        // A `sys` folder's rows go with a PMU's identifier, not with the CPU.
        PMUKIT_TRY(read_folder(path, name == "sys" ? "" : model_of_folder(name), depth + 1));
      }
    }
    return {};
  }

  Result<void> read_file(const std::string& path, const std::string& model) {
    const std::string_view name = base_name(path);
    if (name == "counter.json") return {};
    JsonFile file = PMUKIT_TRY(read_json_rows(path));
    if (name == "metricgroups.json") return describe_groups(file.header);
    if (file.rows.empty() && !file.header.fields.empty()) {
      draft_.notes.push_back(format("{}: left out, since it is no list of events", path));
    }
    RowContext context{table_for(draft_, model, kLinuxSource), draft_.notes,
                       std::string(name.substr(0, name.rfind('.')))};
    std::replace(context.topic.begin(), context.topic.end(), '-', ' ');
    for (JsonRow& row : file.rows) {
      Result<void> added = inherit(row);
      if (added) added = add_json_row(context, row);
      PMUKIT_TRY(excuse(draft_, bad_rows_, std::move(added)));
    }
    return {};
  }

 private:
  Result<void> describe_groups(const JsonRow& descriptions) {
    catalog::DraftNode& groups = draft_.documents["metricgroup"];
    constexpr std::size_t kMostGroups = 4096;
    if (members(groups).size() + descriptions.fields.size() > kMostGroups) {
      return fail(ErrorKind::limit, format("there are more than {} metric groups", kMostGroups), {},
                  descriptions.origin.file);
    }
    for (const auto& [name, text] : descriptions.fields) groups[name].value = text;
    return {};
  }

  /// Fills in what a row leaves to its standard row, whose code always rules.
  Result<void> inherit(JsonRow& row) const {
    const std::string name(row["ArchStdEvent"]);
    if (name.empty()) return {};
    const auto standard = standard_.find(to_lower(name));
    if (standard == standard_.end()) {
      return fail(ErrorKind::bad_input, format("there is no standard event '{}'", name),
                  "keep the file under its architecture's folder, whose own files define those",
                  row.origin.text());
    }
    std::erase_if(row.fields,
                  [](const auto& field) { return field.value.empty() || field.key == "EventCode"; });
    for (const catalog::DraftAttribute& field : standard->second.fields) {
      if (row[field.key].empty()) row.fields.push_back(field);
    }
    return {};
  }

  catalog::Draft& draft_;
  BadRows bad_rows_;
  std::unordered_map<std::string, JsonRow> standard_;
};

Result<void> read_linux_mapfile(catalog::Draft& draft, const std::string& folder, BadRows bad_rows) {
  const std::string arch(base_name(real_path(folder)));
  for (const auto& [cells, origin] : PMUKIT_TRY(read_mapfile(folder))) {
    if (cells.size() != 4) {
      return fail(ErrorKind::bad_input, format("the row has {} columns", cells.size()),
                  "write CPU-ID,VERSION,FOLDER,core", origin.text());
    }
    if (cells[2].empty() || !is_folder(format("{}/{}", folder, cells[2]))) {
      draft.notes.push_back(format("{}: left out, since there is no folder {}", origin.text(), cells[2]));
      continue;
    }
    PMUKIT_TRY(excuse(draft, bad_rows,
                      add_cpu_rule(draft, {arch, cells[0], model_of_folder(base_name(cells[2]))}, origin)));
  }
  return {};
}

}  // namespace

bool is_linux_arch(const std::string& folder) {
  // Intel's mapfile names files, and Linux's folders.
  const Result<std::string> mapfile = read_user_file(folder + "/mapfile.csv");
  if (!mapfile) return false;
  const auto rows = lines(*mapfile);
  return std::none_of(rows.begin(), rows.end(), [](std::string_view row) {
    return !row.starts_with('#') && contains_name(row, ".json");
  });
}

std::optional<std::string> find_linux_tables(const std::string& path) {
  for (const std::string_view below :
       {"/tools/perf/pmu-events/arch", "/perf/pmu-events/arch", "/pmu-events/arch", "/arch", ""}) {
    std::string folder = format("{}{}", path, below);
    for (const std::string& arch : list_folder(folder).value_or(std::vector<std::string>())) {
      if (is_linux_arch(format("{}/{}", folder, arch))) return folder;
    }
  }
  return std::nullopt;
}

Result<void> read_linux_tree(catalog::Draft& draft, const std::string& folder, BadRows bad_rows) {
  for (const std::string& arch : PMUKIT_TRY(list_folder(folder))) {
    const std::string path = format("{}/{}", folder, arch);
    if (exists(path + "/mapfile.csv")) {
      PMUKIT_TRY(read_linux_arch(draft, path, bad_rows));
    } else if (arch != "test" && arch != "common" && is_folder(path)) {
      // `common` lists perf's software and generic events, which are built in.
      draft.notes.push_back(format("{}: left out, since no mapfile.csv names a CPU for it", path));
    }
  }
  return {};
}

Result<void> read_linux_arch(catalog::Draft& draft, const std::string& folder, BadRows bad_rows) {
  LinuxReader reader(draft, folder, bad_rows);
  PMUKIT_TRY(read_linux_mapfile(draft, folder, bad_rows));
  PMUKIT_TRY(reader.read_standard_rows(folder));
  return reader.read_folder(folder, "", 0);
}

Result<void> read_linux_table(catalog::Draft& draft, const std::string& path, const std::string& model) {
  const std::string folder = is_folder(path) ? path : folder_of(path);
  LinuxReader reader(draft, folder);
  std::string above = folder + "/..";
  for (int depth = 0; depth < kDeepestModelFolder; ++depth, above += "/..") {
    if (exists(above + "/mapfile.csv")) PMUKIT_TRY(reader.read_standard_rows(above));
  }
  return is_folder(path) ? reader.read_folder(path, model, 1) : reader.read_file(path, model);
}

}  // namespace pmukit::import
