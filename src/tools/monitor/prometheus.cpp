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

std::string labels_of(const SeriesSet& set, const Series& series) {
  std::string labels = "{";
  append_label(labels, word_for(series.exported->kind), series.exported->name);
  if (!set.cgroup().empty()) append_label(labels += ',', "cgroup", set.cgroup());
  if (series.box != nullptr) append_label(labels += ',', "pmu", series.box->name);
  const Aggregate& where = series.where;
  for (const auto& [name, number] : {std::pair{"numa_node", where.node},
                                     {"socket", where.socket},
                                     {"die", where.die},
                                     {"core", where.core},
                                     {"cpu", where.cpu}}) {
    if (number >= 0) append(labels, ",{}=\"{}\"", name, number);
  }
  return labels + "} ";
}

template <class Number>
void append_line(std::string& out, std::string_view start, Number number) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.data(), digits.data() + digits.size() - 1, number).ptr;
  *end++ = '\n';
  out.append(start).append(digits.data(), static_cast<std::size_t>(end - digits.data()));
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

void Exposition::add(const SeriesSet& set, const Series& series) {
  const Export& exported = *series.exported;
  const BaseUnit unit = base_unit(exported.unit);
  const std::string stem =
      format("pmukit_{}{}", set.cgroup().empty() ? "" : "cgroup_", word_for(exported.kind));
  const std::string labels = labels_of(set, series);
  const auto add_line = [&](const std::string& name, std::string_view help, bool duty_cycle) {
    Family& family = families_[name];
    if (family.lines.empty()) family = {heading_of(name, help), duty_cycle};
    family.lines.push_back({name + labels, &series, exported.scale * unit.factor});
  };
  // OpenMetrics names a counter's family without "_total", so a gauge may not have that bare name.
  add_line(
      format("{}{}{}", stem, exported.total ? "" : "_value", unit.suffix) + (exported.total ? "_total" : ""),
      help_for(exported), false);
  add_line(stem + "_duty_cycle_ratio", "The share of the time since the previous scrape that it was counted.",
           true);
}

void Exposition::prepare(const Collector& collector) {
  families_.clear();
  for (const SeriesSet* set : collector.series_sets()) {
    for (const Series& series : set->series()) add(*set, series);
  }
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
  append_single(state_, "pmukit_reopens_total",
                "Times that the counters were opened again, as after CPU hotplug.", collector.reopenings());
}

std::string_view Exposition::render(const Collector& collector, bool config_is_current) {
  if (std::exchange(generation_, collector.generation()) != collector.generation()) prepare(collector);
  text_.clear();
  for (const auto& [name, family] : families_) {
    text_ += family.heading;
    for (const Line& line : family.lines) {
      const Series& series = *line.series;
      if (family.duty_cycle) {
        series.duty_cycle == 1 ? append_line(text_, line.start, 1)
                               : append_line(text_, line.start, series.duty_cycle);
      } else if (series.known && series.exported->kind == Kind::metric) {
        append_line(text_, line.start, series.value * line.factor);
      } else if (series.known && line.factor != 1) {
        append_line(text_, line.start, static_cast<double>(series.count) * line.factor);
      } else if (series.known) {
        append_line(text_, line.start, series.count);
      }
    }
  }
  text_ += state_;
  append_single(text_, "pmukit_config_last_reload_successful",
                "0 if the last reload failed and changed nothing.", config_is_current);
  return text_;
}

}  // namespace pmukit::monitor
