#include "tools/import/import.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "events/toml/node.hpp"
#include "tools/import/arm.hpp"
#include "tools/import/corrections.hpp"
#include "tools/import/known.hpp"
#include "tools/import/linux.hpp"
#include "tools/import/oprofile.hpp"
#include "tools/import/paths.hpp"
#include "tools/import/perfmon.hpp"
#include "tools/import/sources.hpp"
#include "tools/import/toml.hpp"

namespace pmukit::import {
namespace {

constexpr int kDeepestSearch = 4;
constexpr std::string_view kWhatIsRead =
    "name a Linux tree or one of its pmu-events folders, Intel's perfmon files, Arm's telemetry files, a "
    "folder with OProfile's "
    "events and "
    "unit_masks, or a TOML file";

bool is_oprofile_folder(const std::string& folder) {
  return exists(folder + "/unit_masks") && !is_folder(folder + "/events");
}

/// JSON's tables start with `{`, `[{` or `[]`; TOML's `[` is followed by a name.
bool looks_like_json(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[')) text = trim(text.substr(1));
  return text.starts_with('{') || text.starts_with(']');
}

class Importer {
 public:
  Importer(const catalog::Catalog& installed, const Options& options)
      : known_(known_documents(installed)), model_(known_model(known_, options.model)), options_(options) {}

  Result<void> add(const std::string& path) {
    if (!is_folder(path)) return add_file(path);
    if (PMUKIT_TRY(add_folder(path, 0))) return {};
    return fail(ErrorKind::bad_input, "there are no event tables here", std::string(kWhatIsRead), path);
  }

  Result<catalog::Draft> finish() && {
    PMUKIT_TRY(check_kinds());
    PMUKIT_TRY(read_perfmon_files(draft_, perfmon_files_, model_));
    const auto vendor_tables = std::ssize(draft_.tables);
    const auto vendor_rules = std::ssize(draft_.cpu_rules);
    PMUKIT_TRY(finish_toml(draft_, known_));
    for (catalog::DraftTable& table :
         std::span(draft_.tables).subspan(static_cast<std::size_t>(vendor_tables))) {
      table.source = "user";
      table.model = table.model.empty() ? model_ : model_named(table.model);
      add_source(draft_, {table.source});
    }
    // What users write themselves comes first.
    std::rotate(draft_.tables.begin(), draft_.tables.begin() + vendor_tables, draft_.tables.end());
    std::rotate(draft_.cpu_rules.begin(), draft_.cpu_rules.begin() + vendor_rules, draft_.cpu_rules.end());
    PMUKIT_TRY(apply_corrections(draft_, draft_.documents));
    if (options_.correct) PMUKIT_TRY(apply_corrections(draft_, known_));
    PMUKIT_TRY(check_outcome());
    assume_descriptors(draft_, known_);
    return std::move(draft_);
  }

 private:
  /// A misspelt heading would otherwise be kept, and never read.
  Result<void> check_kinds() const {
    for (const catalog::DraftNode& kind : members(draft_.documents)) {
      if (kind.key == "event" || kind.key == "metricgroup" || member(known_, kind.key) != nullptr) continue;
      Suggester suggester(kind.key);
      suggester.consider("event");
      for (const catalog::DraftNode& other : members(known_)) suggester.consider(other.key);
      return fault_in(kind, format("[{}] is no kind of table", kind.key),
                      suggester.remedy("write [event.MODEL.NAME], [pmu.NAME], [cpu.NAME] or [metric.NAME]"));
    }
    return {};
  }

  Result<void> check_outcome() const {
    const auto has_rows = [](const catalog::DraftTable& table) {
      return !table.events.empty() || !table.metrics.empty();
    };
    if (std::none_of(draft_.tables.begin(), draft_.tables.end(), has_rows) &&
        members(draft_.documents).empty()) {
      return fail(ErrorKind::bad_input, "the files hold no event, metric or descriptor",
                  draft_.notes.empty() ? std::string(kWhatIsRead) : draft_.notes.front());
    }
    const auto is_named = [&](const catalog::DraftTable& table) { return table.model == model_; };
    if (options_.must_name_a_table && !model_.empty() &&
        std::none_of(draft_.tables.begin(), draft_.tables.end(), is_named)) {
      return fail(ErrorKind::usage,
                  format("no lone table is here to be named '{}': these files name their own CPUs", model_),
                  "drop --as-cpu, or name one CPU's folder");
    }
    return {};
  }

  [[nodiscard]] std::string model_named(std::string_view name) const {
    return known_model(known_, known_model(draft_.documents, name));
  }
  [[nodiscard]] std::string lone_model(std::string_view name) const {
    return model_.empty() ? model_named(name) : model_;
  }

  Result<void> add_file(const std::string& path) {
    const std::string_view name = base_name(path);
    if (!seen_.insert(real_path(path)).second) return {};
    if (has_suffix(name, ".toml")) return read_toml(draft_, path);
    const std::string text = PMUKIT_TRY(read_user_file(path));
    if (name == "mapfile.csv") return add(folder_of(path));
    if (name == "events" || name == "unit_masks") return add_oprofile(folder_of(path));
    if (is_catalog_file(path)) {
      return fail(ErrorKind::bad_input, "this is a catalog already",
                  "use it with --catalog, which may be repeated", path);
    }
    if (has_suffix(name, ".json") || looks_like_json(text)) return add_json_file(path, text);
    Result<void> parsed = parse_toml(draft_, text, path);
    if (!parsed && parsed.error().remedy.empty())
      parsed.error().remedy = format("it was read as TOML; {}", kWhatIsRead);
    return parsed;
  }

  Result<void> add_json_file(const std::string& path, std::string_view text) {
    const JsonFile file = PMUKIT_TRY(parse_json_rows(text, path));
    if (is_arm_telemetry(file))
      return add_arm_telemetry(draft_, PMUKIT_TRY(parse_json_tree(text, path)), known_, model_);
    if (is_perfmon_file(file)) {
      perfmon_files_.push_back(path);
      return {};
    }
    // Linux names a model by its folder; a file that stands anywhere else is named by itself.
    const std::string folder = model_named(base_name(real_path(folder_of(path))));
    const std::string_view name = base_name(path);
    return read_linux_table(
        draft_, path, lone_model(has_descriptor(known_, folder) ? folder : name.substr(0, name.rfind('.'))));
  }

  Result<void> add_oprofile(const std::string& folder) {
    const std::string real = real_path(folder);
    if (!seen_.insert(real + "/oprofile").second) return {};
    return read_oprofile(draft_, folder, lone_model(base_name(real)));
  }

  /// False if there is no table in or under it.
  Result<bool> add_folder(const std::string& folder, int depth) {
    if (!seen_.insert(real_path(folder)).second) return true;
    if (is_oprofile_folder(folder)) {
      PMUKIT_TRY(add_oprofile(folder));
    } else if (is_linux_arch(folder)) {
      PMUKIT_TRY(read_linux_arch(draft_, folder));
    } else if (exists(folder + "/mapfile.csv")) {
      PMUKIT_TRY(read_perfmon_tree(draft_, folder));
    } else if (const auto tables = find_linux_tables(folder)) {
      PMUKIT_TRY(read_linux_tree(draft_, *tables));
    } else {
      return add_loose_files(folder, depth);
    }
    return true;
  }

  Result<bool> add_loose_files(const std::string& folder, int depth) {
    std::vector<std::string> json_files;
    std::vector<std::string> folders;
    bool found = false;
    for (const std::string& name : PMUKIT_TRY(list_folder(folder))) {
      const std::string path = format("{}/{}", folder, name);
      // Intel's metrics/perf has the same metrics again, in Linux's format.
      if (name.starts_with('.') || (name == "perf" && base_name(real_path(folder)) == "metrics")) continue;
      if (has_suffix(name, ".json")) json_files.push_back(path);
      if (is_folder(path) && depth < kDeepestSearch) folders.push_back(path);
      if (!has_suffix(name, ".toml")) continue;
      PMUKIT_TRY(add_file(path));
      found = true;
    }
    if (!json_files.empty()) {
      const JsonFile first = PMUKIT_TRY(read_json_rows(json_files.front()));
      if (!is_perfmon_file(first) && !is_arm_telemetry(first)) {
        PMUKIT_TRY(read_linux_table(draft_, folder, lone_model(base_name(real_path(folder)))));
        return true;
      }
      for (const std::string& path : json_files) {
        if (is_arm_telemetry(first)) PMUKIT_TRY(add_file(path));
        if (seen_.insert(real_path(path)).second) perfmon_files_.push_back(path);
      }
      found = true;
    }
    for (const std::string& path : folders) found |= PMUKIT_TRY(add_folder(path, depth + 1));
    return found;
  }

  const catalog::DraftNode known_;
  const std::string model_;
  const Options& options_;
  catalog::Draft draft_;
  std::vector<std::string> perfmon_files_;  // Read together, since a matrix needs its core file.
  std::set<std::string> seen_;              // A file that is named twice is read once.
};

}  // namespace

Result<catalog::Draft> import_paths(std::span<const std::string> paths, const catalog::Catalog& installed,
                                    const Options& options) {
  Importer importer(installed, options);
  for (const std::string& path : paths) PMUKIT_TRY(importer.add(path));
  return std::move(importer).finish();
}

std::vector<std::string> first_notes(const catalog::Draft& draft) {
  constexpr std::size_t kNotesShown = 20;
  if (draft.notes.size() <= kNotesShown + 1) return draft.notes;
  std::vector<std::string> notes(draft.notes.begin(), draft.notes.begin() + kNotesShown);
  notes.push_back(format("there are {} more, which `pmukit catalog import --verbose` shows",
                         draft.notes.size() - kNotesShown));
  return notes;
}

bool is_catalog_file(const std::string& path) {
  const Result<Mapping> file = Mapping::of_file(path);
  return file && file->bytes().size() >= catalog::kMagic.size() &&
         std::memcmp(file->bytes().data(), catalog::kMagic.data(), catalog::kMagic.size()) == 0;
}

}  // namespace pmukit::import
