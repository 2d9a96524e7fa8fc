#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "show.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kTextWidth = 110;

cli::Cell turn_cell(const plan::Group& group) {
  return group.turn ? cli::Cell(std::uint64_t{*group.turn} + 1) : nullptr;
}

class GroupPrinter {
 public:
  GroupPrinter(const Platform& platform, const plan::Plan& plan, std::span<const metrics::Metric> metrics)
      : platform_(platform), plan_(plan), metrics_(metrics), readers_(plan.groups.size()) {
    for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
      for (const plan::Place place : plan.bundles[metric].places) {
        std::vector<std::size_t>& readers = readers_[place.group];
        if (readers.empty() || readers.back() != metric) readers.push_back(metric);
      }
    }
  }

  Result<void> json() const {
    cli::RowWriter rows(STDOUT_FILENO, cli::Format::json,
                        {{"pmu"}, {"cpus"}, {"events"}, {"reason"}, {"turn"}, {"metrics"}});
    for (std::size_t number = 0; number < plan_.groups.size(); ++number) {
      const plan::Group& group = plan_.groups[number];
      if (group.impossible) continue;
      std::vector<std::string> cpus, events, readers;
      for (const int cpu : cpus_of(group)) cpus.push_back(std::to_string(cpu));
      for (const plan::Member& member : group.members) {
        events.push_back(json_pair("spec", plan_.events[member.event].label, "counter", member.counter));
      }
      for (const std::size_t metric : readers_[number]) {
        readers.push_back(json_pair("name", metrics_[metric].label, "split", plan_.bundles[metric].split));
      }
      rows.add({group.pmu->name, cli::Nested{json_array(cpus)}, cli::Nested{json_array(events)}, group.reason,
                turn_cell(group), cli::Nested{json_array(readers)}});
    }
    return rows.flush();
  }

  Result<void> csv() const {
    cli::RowWriter rows(STDOUT_FILENO, cli::Format::csv,
                        {{"group"}, {"pmu"}, {"cpus"}, {"turn"}, {"spec"}, {"counter"}, {"reason"}});
    std::uint64_t number = 0;
    for (const plan::Group& group : plan_.groups) {
      if (group.impossible) continue;
      ++number;
      const std::string cpus = format_cpu_list(cpus_of(group));
      for (const plan::Member& member : group.members) {
        rows.add({number, group.pmu->name, cpus, turn_cell(group), plan_.events[member.event].label,
                  member.counter, group.reason});
      }
    }
    return rows.flush();
  }

  Result<void> text() const {
    const cli::Palette paint(STDOUT_FILENO);
    std::string out;
    const std::vector<Block> blocks = merge_boxes();
    for (std::size_t number = 0; number < blocks.size(); ++number) {
      std::string title;
      cli::append_printable(title, format("Group {} on {}", number + 1, describe_place(blocks[number])));
      append(out, "{}\n{}\n", paint(cli::Palette::bold, title), blocks[number].body);
    }
    for (std::size_t metric = 0; metric < metrics_.size(); ++metric) {
      const std::string& split = plan_.bundles[metric].split;
      if (!split.empty()) paragraph(out, format("{} is split: {}.", metrics_[metric].label, split), 0);
    }
    if (plan_.turns > 1) {
      append(out,
             "{} turns: counts will be scaled, unless `pmukit stat --exact` runs the command once a turn.\n",
             plan_.turns);
    } else if (!blocks.empty()) {
      out += "One turn: everything counts all the time.\n";
    }
    return cli::print(out);
  }

 private:
  /// A group as text, with the boxes of its PMU's family that have the same one.
  struct Block {
    const plan::Group* group;
    std::string body;
    std::vector<std::string_view> boxes;
  };

  static std::string json_array(const std::vector<std::string>& items) {
    return "[" + join(items, ",") + "]";
  }

  /// An empty second value is null.
  static std::string json_pair(std::string_view key, std::string_view value, std::string_view second_key,
                               std::string_view second_value) {
    std::string out = format("{{\"{}\":", key);
    cli::append_json(out, value);
    append(out, ",\"{}\":", second_key);
    if (second_value.empty()) return out + "null}";
    cli::append_json(out, second_value);
    return out + "}";
  }

  void paragraph(std::string& out, std::string_view text, std::size_t indent) const {
    std::string printable;
    cli::append_printable(printable, text);
    cli::append_wrapped(out, printable, indent, width_);
  }

  [[nodiscard]] CpuList cpus_of(const plan::Group& group) const {
    for (const auto& [term, value] : plan_.events[group.members.front().event].options) {
      if (term == "cpu") return parse_cpu_list(value).value_or(CpuList());
    }
    if (!group.pmu->cpus.empty() || group.pmu->kind == PmuKind::uncore) return group.pmu->cpus;
    return platform_.machine().online().value_or(CpuList());
  }

  [[nodiscard]] std::string describe_members(std::size_t number) const {
    const plan::Group& group = plan_.groups[number];
    std::string body;
    for (const plan::Member& member : group.members) {
      append(body, "  {:<8} ", member.counter.empty() ? "-" : member.counter);
      cli::append_printable(body, plan_.events[member.event].label);
      body += member.event < plan_.requested ? "\n" : " (added: the driver needs it here)\n";
    }
    std::vector<std::string_view> readers;
    for (const std::size_t metric : readers_[number]) readers.push_back(metrics_[metric].label);
    if (!readers.empty()) paragraph(body, format("For {}.", join(readers, ", ")), 2);
    if (!group.reason.empty()) paragraph(body, format("Apart because {}.", group.reason), 2);
    return body;
  }

  [[nodiscard]] std::vector<Block> merge_boxes() const {
    std::vector<Block> blocks;
    std::map<std::string, std::size_t> known;
    for (std::size_t number = 0; number < plan_.groups.size(); ++number) {
      const plan::Group& group = plan_.groups[number];
      if (group.impossible) continue;
      std::string body = describe_members(number);
      const auto [entry, is_new] = known.try_emplace(
          format("{} {} {}", group.pmu->family, group.turn.value_or(0), body), blocks.size());
      if (is_new || std::ranges::count(blocks[entry->second].boxes, group.pmu->name) > 0) {
        entry->second = blocks.size();
        blocks.push_back({&group, std::move(body)});
      }
      blocks[entry->second].boxes.push_back(group.pmu->name);
    }
    return blocks;
  }

  [[nodiscard]] static std::string describe_place(const Block& block) {
    const plan::Group& group = *block.group;
    std::string place = block.boxes.size() == 1
                            ? group.pmu->name
                            : format("each of {} {} boxes", block.boxes.size(), group.pmu->family);
    if (!group.pmu->cpus.empty()) append(place, ", CPUs {}", format_cpu_list(group.pmu->cpus));
    if (group.turn) append(place, ", turn {}", *group.turn + 1);
    return place;
  }

  const Platform& platform_;
  const plan::Plan& plan_;
  std::span<const metrics::Metric> metrics_;
  std::vector<std::vector<std::size_t>> readers_;  // For each group, the metrics that read it.
  std::size_t width_ = cli::terminal_width(STDOUT_FILENO).value_or(kTextWidth);
};

}  // namespace

Result<void> show_groups(const Platform& platform, const plan::Plan& plan,
                         std::span<const metrics::Metric> metrics, cli::Format format) {
  const GroupPrinter printer(platform, plan, metrics);
  if (format == cli::Format::table) return printer.text();
  return format == cli::Format::csv ? printer.csv() : printer.json();
}

}  // namespace pmukit::commands
