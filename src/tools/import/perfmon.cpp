#include "tools/import/perfmon.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/import/mapfile.hpp"
#include "tools/import/paths.hpp"
#include "tools/import/perfmon_metrics.hpp"
#include "tools/import/perfmon_rows.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace {

constexpr std::string_view kPerfmonSource = "perfmon";

/// A file, and what it is used for.
struct PerfmonUse {
  std::string path;
  std::string model;
  std::string core_pmu{catalog::kCorePmu};
  std::string cpu_id;  // Empty if no mapfile lists it.
  catalog::Origin origin;
};

/// "haswell" for "HSW/events/haswell_core.json".
std::string model_in_file_name(std::string_view path) {
  const std::string_view name = base_name(path);
  return to_lower(name.substr(0, name.find_first_of("_.")));
}

/// A hybrid CPU's files are called MODEL_MICROARCHITECTURE_core.json.
std::string core_pmu_in_file_name(std::string_view path) {
  const std::string name = to_lower(base_name(path));
  auto parts = split(name, '_');
  std::erase(parts, "metrics");
  if (parts.size() < 3 || !parts[2].starts_with("core")) return std::string(catalog::kCorePmu);
  if (parts[1].ends_with("cove")) return "cpu_core";
  return name.starts_with("arrowlake_crestmont") ? "cpu_lowpower" : "cpu_atom";
}

Result<std::string> core_pmu_of_role(std::string_view role, const catalog::Origin& origin) {
  if (same_name(role, "Core")) return "cpu_core";
  if (same_name(role, "Atom")) return "cpu_atom";
  if (same_name(role, "LowPower_Atom")) return "cpu_lowpower";
  return fail(ErrorKind::bad_input, format("unknown core role '{}'", role),
              "the roles are Core, Atom and LowPower_Atom", origin.text());
}

/// A CPU's files all take the model that its core file is named after.
Result<std::vector<PerfmonUse>> read_perfmon_mapfile(const std::string& folder) {
  std::vector<PerfmonUse> uses;
  std::map<std::string, std::string> models;
  for (const auto& [cells, origin] : PMUKIT_TRY(read_mapfile(folder))) {
    if (cells.size() < 4) {
      return fail(ErrorKind::bad_input, format("the row has {} columns", cells.size()),
                  "write CPU-ID,VERSION,FILE,TYPE", origin.text());
    }
    const std::string type = to_lower(cells[3]);
    PerfmonUse use{.path = format("{}{}{}", folder, cells[2].starts_with('/') ? "" : "/", cells[2]),
                   .model = model_in_file_name(cells[2]),
                   .cpu_id = cells[0],
                   .origin = origin};
    // A tree is often copied with its events alone.
    if ((type == "metrics" || type == "retire latency") && !exists(use.path)) continue;
    if (type == "hybridcore" || type == "metrics") {
      use.core_pmu = cells.size() >= 7 ? PMUKIT_TRY(core_pmu_of_role(cells[6], origin))
                                       : core_pmu_in_file_name(use.path);
    }
    // Alder Lake N uses the hybrid model's Atom file for its only core type; Linux calls it alderlaken.
    if (type == "core" && core_pmu_in_file_name(use.path) == "cpu_atom") use.model += 'n';
    if (type == "core" || type == "hybridcore") models.emplace(use.cpu_id, use.model);
    uses.push_back(std::move(use));
  }
  for (PerfmonUse& use : uses) use.model = models.emplace(use.cpu_id, use.model).first->second;
  return uses;
}

bool is_matrix(const JsonFile& file) {
  return !file.rows.empty() && !file.rows.front()["MATRIX_VALUE"].empty();
}

bool is_latency_file(const JsonFile& file) { return file.has_part("Platform") && file.has_part("Data"); }

/// Files are added in this order: a matrix only fills in around the events that the core file names,
/// latencies belong to events, and a metric's formula depends on whether there are any.
int turn_of(const JsonFile& file) {
  return file.has_part("Metrics") ? 3 : is_latency_file(file) ? 2 : is_matrix(file) ? 1 : 0;
}

Result<void> add_perfmon_file(catalog::Draft& draft, const PerfmonUse& use, JsonFile& file) {
  const std::string_view version = file.header["Version"];
  const std::string what = use.model + (file.has_part("Metrics") || is_latency_file(file) ? " metrics" : "");
  add_source(draft, {std::string(kPerfmonSource), version.empty() ? what : format("{} {}", what, version),
                     "BSD-3-Clause"});
  RowContext context{table_for(draft, use.model, kPerfmonSource), draft.notes, {}, use.core_pmu};
  if (file.has_part("Metrics") || is_latency_file(file)) {
    (is_latency_file(file) ? add_retire_latencies : add_perfmon_metrics)(
        context, PMUKIT_TRY(read_json_tree(use.path)));
    return {};
  }
  if (is_matrix(file)) return add_offcore_matrix(context, file.rows);
  if (file.rows.empty() || !file.rows.front()["BitName"].empty()) {
    draft.notes.push_back(format("{}: it lists no events", use.path));
    return {};
  }
  const bool is_experimental = contains_name(base_name(use.path), "experimental");
  for (JsonRow& row : file.rows) {
    context.topic = row["Unit"].empty() ? "core" : "uncore";
    if (is_experimental) row.fields.push_back({"Experimental", "1"});
    PMUKIT_TRY(add_perfmon_row(context, std::move(row)));
  }
  return {};
}

Result<void> read_perfmon_uses(catalog::Draft& draft, std::vector<PerfmonUse> uses) {
  // As in perf, the big cores come first.
  std::ranges::stable_sort(
      uses, {}, [](const PerfmonUse& use) { return std::pair(use.core_pmu != "cpu_core", use.core_pmu); });
  std::set<std::pair<std::string, std::string>> rules;
  std::set<std::pair<std::string, std::string>> done;
  std::vector<std::pair<const PerfmonUse*, JsonFile>> later;
  for (const PerfmonUse& use : uses) {
    if (!use.cpu_id.empty() && rules.emplace(use.cpu_id, use.model).second) {
      PMUKIT_TRY(add_cpu_rule(draft, {"x86", use.cpu_id, use.model}, use.origin));
    }
    if (!done.emplace(use.path, use.model).second) continue;
    JsonFile file = PMUKIT_TRY(read_json_rows(use.path));
    if (turn_of(file) > 0) {
      later.emplace_back(&use, std::move(file));
    } else {
      PMUKIT_TRY(add_perfmon_file(draft, use, file));
    }
  }
  std::ranges::stable_sort(later, {}, [](const auto& waiting) { return turn_of(waiting.second); });
  for (auto& [use, file] : later) PMUKIT_TRY(add_perfmon_file(draft, *use, file));
  return {};
}

/// What the nearest mapfile says of `path`; nothing if there is none, or it doesn't list the file.
Result<std::vector<PerfmonUse>> listed_uses(const std::string& path) {
  std::string folder = folder_of(path);
  for (int depth = 0; depth <= 2; ++depth, folder += "/..") {
    if (!exists(folder + "/mapfile.csv")) continue;
    std::vector<PerfmonUse> uses = PMUKIT_TRY(read_perfmon_mapfile(folder));
    std::erase_if(uses, [&](const PerfmonUse& use) { return base_name(use.path) != base_name(path); });
    for (PerfmonUse& use : uses) use.path = path;
    return uses;
  }
  return std::vector<PerfmonUse>();
}

}  // namespace

bool is_perfmon_file(const JsonFile& file) {
  const std::string_view name = base_name(file.header.origin.file);
  if (!file.header["Info"].empty() || !file.header["Version"].empty() || turn_of(file) > 0) return true;
  if (matches_glob("*_core*", name) || matches_glob("*_uncore*", name)) return true;
  // Linux leaves out a key that has no value.
  return std::any_of(file.rows.begin(), file.rows.end(), [](const JsonRow& row) {
    return row["Errata"] == "null" || row["Filter"] == "null" || row["Filter"] == "na" ||
           !row["UMaskExt"].empty();
  });
}

Result<void> read_perfmon_tree(catalog::Draft& draft, const std::string& folder) {
  std::vector<PerfmonUse> uses = PMUKIT_TRY(read_perfmon_mapfile(folder));
  std::set<std::string> missing;
  std::erase_if(uses, [&](const PerfmonUse& use) {
    if (exists(use.path)) return false;
    missing.insert(use.path);
    return true;
  });
  if (uses.empty()) {
    return fail(ErrorKind::bad_input, "none of the event files that it lists is there", {},
                folder + "/mapfile.csv");
  }
  if (!missing.empty()) {
    draft.notes.push_back(
        format("{}/mapfile.csv: {} of the event files that it lists are missing, such as {}", folder,
               missing.size(), base_name(*missing.begin())));
  }
  return read_perfmon_uses(draft, std::move(uses));
}

Result<void> read_perfmon_files(catalog::Draft& draft, std::span<const std::string> paths,
                                const std::string& model) {
  std::vector<PerfmonUse> uses;
  for (const std::string& path : paths) {
    std::vector<PerfmonUse> listed = PMUKIT_TRY(listed_uses(path));
    // Of the models that share a file, only the one that it is named after was asked for.
    std::erase_if(listed, [&](const PerfmonUse& use) { return use.model != model_in_file_name(path); });
    if (listed.empty()) listed.push_back({path, model_in_file_name(path), core_pmu_in_file_name(path)});
    for (PerfmonUse& use : listed) {
      if (!model.empty() && model != use.model) {
        use.model = model;
        use.cpu_id.clear();
      }
      uses.push_back(std::move(use));
    }
  }
  return read_perfmon_uses(draft, std::move(uses));
}

}  // namespace pmukit::import
