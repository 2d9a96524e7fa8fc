#include "tools/monitor/config.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/cgroups.hpp"
#include "events/metrics/metrics.hpp"
#include "events/toml/node.hpp"
#include "events/toml/reader.hpp"

namespace pmukit::monitor {
namespace {

using catalog::DraftNode;

Result<void> read_serve(const DraftNode& table, Settings& settings) {
  PMUKIT_TRY(catalog::expect_keys(table, "listen defaults leave_free linger max_series"));
  for (const DraftNode& node : catalog::members(table)) {
    if (same_name(node.key, "listen")) {
      settings.listen = PMUKIT_TRY(catalog::expect_text(node));
    } else if (same_name(node.key, "max_series")) {
      settings.config.max_series = PMUKIT_TRY(catalog::expect_unsigned(node));
    } else if (same_name(node.key, "linger")) {
      const std::uint64_t seconds = PMUKIT_TRY(catalog::expect_unsigned(node));
      settings.config.linger = std::chrono::seconds(std::min<std::uint64_t>(seconds, INT32_MAX));
    } else if (same_name(node.key, "leave_free")) {
      const std::uint64_t counters = PMUKIT_TRY(catalog::expect_unsigned(node));
      settings.config.leave_free = static_cast<unsigned>(std::min<std::uint64_t>(counters, UINT8_MAX));
    } else if (const bool* flag = std::get_if<bool>(&node.value)) {
      settings.defaults = *flag;
    } else {
      return catalog::fault_in(node, "'defaults' should be true or false");
    }
  }
  return {};
}

/// A file that a configuration names is looked for beside it.
std::string beside(const std::string& config_path, const std::string& text) {
  if (metrics::kind_of(text) != metrics::SelectionKind::file || text.starts_with('/')) return text;
  return config_path.substr(0, config_path.rfind('/') + 1) + text;
}

Result<void> read_choices(const DraftNode& node, Config& config, Selection& selection, Dialect dialect) {
  PMUKIT_TRY(catalog::expect_texts(node));
  const bool is_list = !std::holds_alternative<std::string>(node.value);
  for (const DraftNode& item : is_list ? catalog::members(node) : std::span(&node, 1)) {
    const std::string text = PMUKIT_TRY(catalog::expect_text(item));
    if (same_name(node.key, "events")) {
      add_events(selection, text, dialect, item.origin.text());
    } else {
      PMUKIT_TRY(add_metrics(config, selection, beside(item.origin.file, text), item.origin.text()));
    }
  }
  return {};
}

Result<void> read_part(const DraftNode& node, Config& config, Selection& selection, Dialect dialect) {
  if (same_name(node.key, "per")) {
    selection.per = PMUKIT_TRY(parse_per(PMUKIT_TRY(catalog::expect_text(node))));
  } else if (same_name(node.key, "cpus")) {
    selection.cpus = PMUKIT_TRY(parse_cpu_list(PMUKIT_TRY(catalog::expect_text(node))));
  } else if (same_name(node.key, "cgroups")) {
    selection.cgroups = PMUKIT_TRY(catalog::expect_texts(node));
    if (selection.cgroups.empty()) return catalog::fault_in(node, "the list of cgroups is empty");
  } else {
    return read_choices(node, config, selection, dialect);
  }
  return {};
}

Result<void> read_collect(const DraftNode& table, Config& config, Dialect dialect) {
  if (!catalog::expect_table(table)) {
    return catalog::fault_in(table, format("'{}' stands outside a selection", table.key),
                             "put it under a heading such as [collect.main]");
  }
  PMUKIT_TRY(catalog::expect_keys(table, "events metrics per cpus cgroups"));
  Selection selection{.per = catalog::member(table, "cgroups") != nullptr ? Per::machine : Per::socket};
  for (const DraftNode& node : catalog::members(table)) {
    if (auto read = read_part(node, config, selection, dialect); !read)
      return fail_at(node.origin.text(), read.error());
  }
  if (auto finished = finish_selection(selection); !finished)
    return fail_at(table.origin.text(), finished.error());
  config.selections.push_back(std::move(selection));
  return {};
}

}  // namespace

Result<Per> parse_per(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {"machine", "socket", "node", "core", "cpu", "box"};
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (same_name(kNames[i], name)) return static_cast<Per>(i);
  }
  return fail(ErrorKind::usage, format("can't count per '{}'", name),
              format("choose one of {}", join(kNames, ", ")));
}

Selection default_selection() {
  Selection counters{.optional = true};
  add_events(counters,
             "instructions,cycles,context-switches,cpu-migrations,page-faults,major-faults,"
             "msr/tsc/,msr/aperf/,msr/mperf/,msr/smi/",
             Dialect::perf, {});
  for (const char* name : {"ipc", "memory_read_bytes", "memory_write_bytes", "memory_bytes", "package_energy",
                           "dram_energy", "cache_miss_rate", "branch_miss_rate", "flop_count"}) {
    counters.metrics.push_back({name});
  }
  return counters;
}

void add_events(Selection& selection, std::string_view list, Dialect dialect, const std::string& place) {
  for (const std::string_view spec : split_specs(list, dialect)) {
    selection.events.push_back({.spec = std::string(spec), .dialect = dialect, .place = place});
  }
}

Result<void> add_metrics(Config& config, Selection& selection, std::string_view list,
                         const std::string& place) {
  for (const std::string_view piece : metrics::split_selections(list)) {
    const std::string text(piece);
    const metrics::SelectionKind kind = metrics::kind_of(text);
    if (kind == metrics::SelectionKind::file)
      config.files[text] = PMUKIT_TRY(read_user_file(text, metrics::kLargestFile));
    if (kind != metrics::SelectionKind::name) config.definitions.push_back(text);
    selection.metrics.push_back({text, place});
  }
  return {};
}

Result<void> finish_selection(Selection& selection) {
  for (const std::string& glob : selection.cgroups) {
    if (trim(glob).empty() || ("/" + glob + "/").find("/../") != std::string::npos) {
      return fail(ErrorKind::usage, format("'{}' can't name cgroups", glob),
                  "give a path under the cgroup root, such as system.slice/docker-*.scope");
    }
  }
  PMUKIT_TRY(CgroupGlobs::of_patterns({}, selection.cgroups));
  if (!selection.events.empty() || !selection.metrics.empty()) return {};
  if (selection.cgroups.empty())
    return fail(ErrorKind::usage, "nothing is chosen", "add events, metrics or cgroups");
  add_events(selection, "cpu-clock,instructions,cycles", Dialect::perf, {});
  return {};
}

Result<Settings> parse_settings(const std::string& text, const std::string& path, Dialect dialect) {
  catalog::Draft draft;
  PMUKIT_TRY(catalog::parse_toml(draft, text, path));
  PMUKIT_TRY(catalog::expect_keys(draft.documents, "serve collect metric"));
  Settings settings;
  for (const DraftNode& table : catalog::members(draft.documents)) {
    if (table.key == "serve") {
      PMUKIT_TRY(read_serve(table, settings));
    } else if (table.key == "metric") {
      settings.config.files[path] = text;
      settings.config.definitions.push_back(path);
    } else {
      for (const DraftNode& each : catalog::members(table))
        PMUKIT_TRY(read_collect(each, settings.config, dialect));
    }
  }
  return settings;
}

}  // namespace pmukit::monitor
