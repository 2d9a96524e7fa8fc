#include "tools/monitor/prometheus.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::monitor {
namespace {

struct NamedUnit {
  std::string_view name;
  BaseUnit base;
};

constexpr auto kUnits = std::to_array<NamedUnit>({
    {"ns", {"_seconds", 1e-9}},
    {"us", {"_seconds", 1e-6}},
    {"ms", {"_seconds", 1e-3}},
    {"msec", {"_seconds", 1e-3}},
    {"s", {"_seconds", 1}},
    {"seconds", {"_seconds", 1}},
    {"bytes", {"_bytes", 1}},
    {"KB", {"_bytes", 1e3}},
    {"MB", {"_bytes", 1e6}},
    {"GB", {"_bytes", 1e9}},
    {"KiB", {"_bytes", 1 << 10}},
    {"MiB", {"_bytes", 1 << 20}},
    {"GiB", {"_bytes", 1 << 30}},
    {"bytes/s", {"_bytes_per_second", 1}},
    {"MB/s", {"_bytes_per_second", 1e6}},
    {"GB/s", {"_bytes_per_second", 1e9}},
    {"MiB/s", {"_bytes_per_second", 1 << 20}},
    {"GFLOP/s", {"_per_second", 1e9}},
    {"joules", {"_joules", 1}},
    {"mJ", {"_joules", 1e-3}},
    {"W", {"_watts", 1}},
    {"MHz", {"_hertz", 1e6}},
    {"GHz", {"_hertz", 1e9}},
    {"C", {"_celsius", 1}},
});

constexpr std::string_view word_for(Kind kind) { return kind == Kind::event ? "event" : "metric"; }

std::string heading_of(std::string_view name, std::string_view help) {
  return format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                name.ends_with("_total") ? "counter" : "gauge");
}

std::string_view help_for(const Export& exported) {
  if (exported.kind == Kind::event) {
    return exported.total ? "What an event has counted, scaled for the time that it had no counter."
                          : "The level that an event reads.";
  }
  return exported.total ? "The sum of a metric over time." : "A metric's value since the previous scrape.";
}

/// The labels after the cgroup's.
void append_place(std::string& labels, const Series& series) {
  if (series.box != nullptr) append_label(labels += ',', "pmu", series.box->name);
  const Aggregate& where = series.where;
  for (const auto& [name, number] : {std::pair{"numa_node", where.node},
                                     {"socket", where.socket},
                                     {"die", where.die},
                                     {"core", where.core},
                                     {"cpu", where.cpu}}) {
    if (number >= 0) append(labels, ",{}=\"{}\"", name, number);
  }
}

constexpr std::size_t kLongestNumber = 32;
constexpr std::string_view kOne = "1\n";

template <class Number>
char* write_number(char* out, Number number) {
  out = std::to_chars(out, out + kLongestNumber, number).ptr;
  *out = '\n';
  return out + 1;
}

void append_single(std::string& out, std::string_view name, std::string_view help, std::uint64_t value) {
  append(out, "{}{} {}\n", heading_of(name, help), name, value);
}

void append_problems(std::string& out, const std::vector<Problem>& problems, Kind kind) {
  const std::string name = format("pmukit_{}_error", word_for(kind));
  std::string heading =
      heading_of(name, format("1 for each {} that can't be counted, with the reason.", word_for(kind)));
  for (const Problem& problem : problems) {
    if (problem.kind != kind) continue;
    append(out, "{}{}{{", std::exchange(heading, {}), name);
    append_label(out, word_for(kind), problem.name);
    append(out, ",origin=\"{}\",", problem.optional ? "default" : "chosen");
    append_label(out, "reason", count::without_place(problem.error));
    out += "} 1\n";
  }
}

}  // namespace

BaseUnit base_unit(std::string_view unit) {
  // Vendors write "%", "%slots" and "percent of cycles".
  if (unit.starts_with('%') || unit.starts_with("percent")) return {"_ratio", 0.01};
  const auto* found =
      std::ranges::find_if(kUnits, [&](const NamedUnit& known) { return same_name(known.name, unit); });
  return found != kUnits.end() ? found->base : BaseUnit{};
}

void append_label(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append("=\"");
  while (!value.empty()) {
    const auto [code, length] = utf8::first_character(value);
    if (!code) {
      append(out, "\\\\x{:02x}", static_cast<unsigned char>(value[0]));
    } else if (value[0] == '\n') {
      out += "\\n";
    } else {
      if (value[0] == '"' || value[0] == '\\') out += '\\';
      out += value.substr(0, length);
    }
    value.remove_prefix(length);
  }
  out += '"';
}

Exposition::Kin Exposition::kin_of(const Export& exported, bool of_cgroup) {
  const auto family_of = [&](const std::string& name, std::string_view help, bool duty_cycle) {
    Families::value_type& entry = *families_.try_emplace(name).first;
    Family& family = entry.second;
    if (family.text.empty()) family.heading = family.text.append(heading_of(name, help)).size();
    family.duty_cycle = duty_cycle;
    return &entry;
  };
  const BaseUnit unit = base_unit(exported.unit);
  const std::string stem = format("pmukit_{}{}", of_cgroup ? "cgroup_" : "", word_for(exported.kind));
  // OpenMetrics names a counter's family without "_total", so a gauge may not have that bare name.
  const std::string name =
      format("{}{}{}{}", stem, exported.total ? "" : "_value", unit.suffix, exported.total ? "_total" : "");
  Kin kin{
      .families = {family_of(name, help_for(exported), false),
                   family_of(stem + "_duty_cycle_ratio",
                             "The share of the time since the previous scrape that it was counted.", true)},
      .label = "{",
      .factor = exported.scale * unit.factor};
  append_label(kin.label, word_for(exported.kind), exported.name);
  return kin;
}

void Exposition::prepare(const Collector& collector) {
  for (auto& [name, family] : families_) {
    family.text.clear();
    family.lines.clear();
  }
  std::map<const Export*, Kin> kins;
  std::string cgroup;
  std::string labels;
  for (const SeriesSet* set : collector.series_sets()) {
    cgroup.clear();
    if (!set->cgroup().empty()) append_label(cgroup += ',', "cgroup", set->cgroup());
    for (const Series& series : set->series()) {
      const auto [known, is_new] = kins.try_emplace(series.exported);
      Kin& kin = known->second;
      if (is_new) kin = kin_of(*series.exported, !cgroup.empty());
      append_place(labels.assign(kin.label).append(cgroup), series);
      labels.append("} ").append(kOne);
      for (Families::value_type* entry : kin.families) {
        Family& family = entry->second;
        family.lines.push_back({&series, family.text.append(entry->first).append(labels).size(), kin.factor});
      }
    }
  }
  std::erase_if(families_, [](const auto& entry) { return entry.second.lines.empty(); });
  most_bytes_ = 0;
  for (const auto& [name, family] : families_)
    most_bytes_ += family.text.size() + family.lines.size() * kLongestNumber;

  state_.clear();
  const std::vector<Problem> problems = collector.problems();
  for (const Kind kind : {Kind::event, Kind::metric}) append_problems(state_, problems, kind);

  const Platform& platform = collector.platform();
  append_label(
      state_ += heading_of("pmukit_cpu_info", "The CPU whose tables are in use.") + "pmukit_cpu_info{",
      "model", platform.model() ? platform.model()->name() : "");
  append_label(state_ += ',', "id", platform.machine().cpu().id);
  state_ += "} 1\n";
  append_single(state_, "pmukit_released", "1 while the counters are lent to a user.", collector.released());
  append_single(state_, "pmukit_skipped_cgroups", "Cgroups that match and aren't counted.",
                collector.skipped_cgroups());
  append_single(state_, "pmukit_missed_cgroups_total",
                "Cgroups that may have come and gone with none of their counts exported.",
                collector.missed_cgroups());
  append_single(state_, "pmukit_reopens_total",
                "Times that the counters were opened again, as after CPU hotplug.", collector.reopenings());
  // Its value, which may change in one generation, ends the page.
  constexpr std::string_view kReloaded = "pmukit_config_last_reload_successful";
  append(state_, "{}{} ", heading_of(kReloaded, "0 if the last reload failed and changed nothing."),
         kReloaded);
}

char* Exposition::write(char* out, const Family& family) {
  const char* text = family.text.data();
  std::size_t copied = 0;
  const auto copy_up_to = [&](std::size_t end) { out = std::copy(text + copied, text + end, out); };
  std::size_t start = family.heading;
  for (const Line& line : family.lines) {
    const Series& series = *line.series;
    const std::size_t line_start = std::exchange(start, line.end);
    // Most duty cycles are 1, so those lines are copied many at a time.
    if (family.duty_cycle && series.duty_cycle == 1) continue;
    const bool has_value = family.duty_cycle || series.known;
    copy_up_to(has_value ? line.end - kOne.size() : line_start);
    copied = line.end;
    if (family.duty_cycle) {
      out = write_number(out, series.duty_cycle);
    } else if (has_value && series.exported->kind == Kind::metric) {
      out = write_number(out, series.value * line.factor);
    } else if (has_value && line.factor != 1) {
      out = write_number(out, static_cast<double>(series.count) * line.factor);
    } else if (has_value) {
      out = write_number(out, series.count);
    }
  }
  copy_up_to(family.text.size());
  return out;
}

std::string_view Exposition::render(const Collector& collector, bool config_is_current) {
  if (std::exchange(generation_, collector.generation()) != collector.generation()) prepare(collector);
  const std::string_view reloaded = config_is_current ? "1\n" : "0\n";
  if (page_.use_count() != 1) page_ = std::make_shared<std::string>();
  page_->resize(most_bytes_ + state_.size() + reloaded.size());
  char* out = page_->data();
  for (const auto& [name, family] : families_) out = write(out, family);
  out = std::ranges::copy(reloaded, std::ranges::copy(state_, out).out).out;
  return {page_->data(), out};
}

}  // namespace pmukit::monitor
