// OProfile's `opreport`: by application and image, by symbol, or with callers and callees.
#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/oprofile_session.hpp"

namespace pmukit::commands {
namespace {

/// Samples, for each event.
using OpCounts = std::vector<std::uint64_t>;

struct OpSymbol {
  std::string application, image, name;

  auto operator<=>(const OpSymbol&) const = default;
};
using OpLine = std::pair<OpSymbol, OpCounts>;

void add_counts(OpCounts& sum, const OpCounts& counts) {
  sum.resize(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) sum[i] += counts[i];
}

OpCounts total_of(std::span<const OpLine> lines) {
  OpCounts total;
  for (const OpLine& line : lines) add_counts(total, line.second);
  return total;
}

std::vector<OpLine> by_samples(const std::map<OpSymbol, OpCounts>& counts) {
  std::vector<OpLine> lines(counts.begin(), counts.end());
  std::ranges::stable_sort(lines, std::greater(), &OpLine::second);
  return lines;
}

class Opreport {
 public:
  Opreport(const CommandLine& line, const OprofileSession& session)
      : line_(line), session_(session), has_heading_(!line.has("--no-header")) {}

  Result<std::string> run() && {
    PMUKIT_TRY(read());
    std::vector<OpLine> lines = by_samples(counts_);
    total_ = total_of(lines);
    for (const OpLine& each : lines) {
      shows_images_ = shows_images_ || each.first.image != each.first.application;
      shows_applications_ = shows_applications_ || each.first.application != lines[0].first.application;
    }
    const bool lists_symbols = line_.has("--symbols") || line_.has("--callgraph") ||
                               !session_.symbols.empty() || !session_.excluded_symbols.empty() ||
                               line_.has("--accumulated");
    if (!lists_symbols) {
      add_summary();
      return std::move(text_);
    }
    std::erase_if(lines, [&](const OpLine& each) { return is_under_threshold(each.second); });
    PMUKIT_TRY(sort(lines));
    add_symbol_heading();
    if (line_.has("--callgraph")) text_ += std::string(kRuleWidth, '-') + '\n';
    OpCounts so_far;
    for (const OpLine& each : lines)
      line_.has("--callgraph") ? add_calls(each) : add_symbol(each, total_, so_far);
    return std::move(text_);
  }

 private:
  static constexpr std::size_t kRuleWidth = 79;

  Result<void> read() {
    using profile::Key;
    profile::Profile profile{
        {.keys = {Key::pid, Key::comm}, .stacks = line_.has("--callgraph"), .last_names = true}};
    std::vector<std::unique_ptr<profile::SampleStream>> streams;
    for (const std::string& path : session_.flags.inputs)
      PMUKIT_TRY(profile.add(*streams.emplace_back(PMUKIT_TRY(session_.flags.open(path, profile.frames)))));
    session_.flags.say(profile.notes);
    std::map<profile::EventId, std::size_t> columns;
    for (const profile::EventId id : PMUKIT_TRY(profile.find_events({}))) {
      if (!session_.admits(profile.events[id])) continue;
      columns[id] = events_.size();
      events_.push_back(profile.events[id]);
    }
    std::map<std::string_view, std::string> applications;
    for (profile::StackId id{}; id != profile.stacks.end_id(); ++id) {
      const auto column = columns.find(profile.event_of(id));
      if (column == columns.end()) continue;
      const auto [application, is_new] = applications.try_emplace(profile.comm_of(id));
      if (is_new) application->second = application_of(streams.back()->history(), profile.comm_of(id));
      OpCounts samples(events_.size());
      samples[column->second] = profile.weights[id].samples;
      add_stack(profile.frames, profile.stacks[id], application->second, samples);
    }
    if (counts_.empty())
      return fail(ErrorKind::bad_input, "no sample matches the profile specification",
                  "run opreport without one");
    if (has_heading_) text_ = join(describe_session(*streams.back(), events_), "\n") + '\n';
    return {};
  }

  void add_stack(const profile::Frames& frames, std::span<const profile::FrameId> stack,
                 const std::string& application, const OpCounts& samples) {
    std::optional<OpSymbol> callee;
    std::set<std::pair<OpSymbol, OpSymbol>> calls;
    for (const profile::FrameId frame : stack) {
      const std::string_view path = frames.path(frame);
      const std::string_view name = frames.symbol(frame);
      OpSymbol symbol{application, std::string(path == perfdata::kKernelName ? "/proc/kallsyms" : path),
                      std::string(name == profile::kUnknown ? "(no symbols)" : name)};
      if (session_.admits(symbol.application, symbol.image, symbol.name))
        add_counts(counts_[symbol], callee ? OpCounts(samples.size()) : samples);
      if (callee && calls.emplace(symbol, *callee).second) {
        add_counts(callers_[*callee][symbol], samples);
        add_counts(callees_[symbol][*callee], samples);
      }
      callee = std::move(symbol);
    }
  }

  [[nodiscard]] bool is_under_threshold(const OpCounts& counts) const {
    return 100 * static_cast<double>(counts[0]) < session_.threshold * static_cast<double>(total_[0]);
  }

  [[nodiscard]] std::string file_name(const std::string& path) const {
    return utf8::printable(line_.has("--long-filenames") ? path : path.substr(path.rfind('/') + 1));
  }

  Result<void> sort(std::vector<OpLine>& lines) const {
    std::vector<std::string> keys = line_.list("--sort");
    std::ranges::reverse(keys);
    for (const std::string& key : keys) {
      if (key == "sample") {
        std::ranges::stable_sort(lines, std::greater(), &OpLine::second);
      } else if (key == "symbol") {
        std::ranges::stable_sort(lines, {}, [](const OpLine& line) { return line.first.name; });
      } else if (key == "image" || key == "app-name") {
        std::ranges::stable_sort(lines, {}, [&](const OpLine& line) {
          return file_name(key == "image" ? line.first.image : line.first.application);
        });
      } else {
        return fail(ErrorKind::usage, format("--sort {} is not supported", key),
                    "use sample, symbol, image or app-name");
      }
    }
    if (line_.has("--reverse-sort")) std::ranges::reverse(lines);
    return {};
  }

  void add_summary_heading(std::string_view indent) {
    constexpr std::size_t kWidth = 17;
    if (!has_heading_) return;
    std::array<std::string, 3> lines;
    for (const profile::Event& event : events_) {
      const std::string name = utf8::printable(
          format("{}:{}", cut(event.name, ':').first, event.total.period / event.total.samples));
      append(lines[0], "{:>{}}|", name.size() > kWidth ? name.substr(0, kWidth - 3) + "..." : name, kWidth);
      lines[1] += "  samples|      %|";
      lines[2].append(kWidth + 1, '-');
    }
    for (const std::string& each : lines) append(text_, "{}{}\n", indent, each);
  }

  void add_summary_line(std::string_view indent, const OpCounts& counts, const OpCounts& total,
                        const std::string& path) {
    text_ += indent;
    for (std::size_t i = 0; i < counts.size(); ++i)
      append(text_, "{:9} {} ", counts[i], oprofile_percent(counts[i], total[i]));
    text_ += file_name(path) + '\n';
  }

  void add_summary() {
    std::map<OpSymbol, OpCounts> applications;
    std::map<std::string, std::map<OpSymbol, OpCounts>> images;
    for (const auto& [symbol, counts] : counts_) {
      add_counts(applications[{symbol.application}], counts);
      add_counts(images[symbol.application][{symbol.application, symbol.image}], counts);
    }
    add_summary_heading("");
    for (const auto& [whole, counts] : by_samples(applications)) {
      if (is_under_threshold(counts)) continue;
      add_summary_line("", counts, total_, whole.application);
      const std::vector<OpLine> parts = by_samples(images[whole.application]);
      if (parts.size() == 1 && parts[0].first.image == whole.application) continue;
      add_summary_heading("\t");
      for (const OpLine& part : parts)
        add_summary_line("\t", part.second, line_.has("--global-percent") ? total_ : counts,
                         part.first.image);
    }
  }

  void add_field(std::string_view field, std::size_t width) {
    append_padded(text_, format("{} ", field), width);
  }

  void add_symbol_heading() {
    if (!has_heading_) return;
    const bool accumulates = line_.has("--accumulated");
    for (std::size_t i = 0; i < events_.size(); ++i)
      text_ += accumulates ? "samples  cum. samples  %        cum. %     " : "samples  %        ";
    if (shows_images_) add_field("image name", 25);
    if (shows_applications_) add_field("app name", 25);
    text_ += "symbol name\n";
  }

  void add_symbol(const OpLine& line, const OpCounts& total, OpCounts& so_far, std::string_view suffix = {}) {
    const bool accumulates = line_.has("--accumulated");
    add_counts(so_far, line.second);
    for (std::size_t i = 0; i < events_.size(); ++i) {
      add_field(std::to_string(line.second[i]), 9);
      if (accumulates) add_field(std::to_string(so_far[i]), 14);
      add_field(oprofile_percent(line.second[i], total[i]), 9);
      if (accumulates) add_field(oprofile_percent(so_far[i], total[i]), 11);
    }
    if (shows_images_) add_field(file_name(line.first.image), 25);
    if (shows_applications_) add_field(file_name(line.first.application), 25);
    append(text_, "{}{}\n", utf8::printable(line.first.name), suffix);
  }

  /// The callers, the heaviest last; the function; and then its callees, among which it stands as [self].
  void add_calls(const OpLine& own) {
    const auto add_arcs = [&](std::span<const OpLine> arcs, const OpLine* self) {
      const OpCounts total = line_.has("--global-percent") ? total_ : total_of(arcs);
      OpCounts so_far;
      for (const OpLine& arc : arcs) {
        text_ += "  ";
        add_symbol(arc, total, so_far, &arc == self ? " [self]" : "");
      }
    };
    std::vector<OpLine> arcs = by_samples(callers_[own.first]);
    std::ranges::reverse(arcs);
    add_arcs(arcs, nullptr);
    OpCounts so_far;
    add_symbol(own, total_, so_far);
    arcs = by_samples(callees_[own.first]);
    const auto self =
        arcs.insert(std::ranges::upper_bound(arcs, own.second, std::greater(), &OpLine::second), own);
    add_arcs(arcs, &*self);
    text_ += std::string(kRuleWidth, '-') + '\n';
  }

  const CommandLine& line_;
  const OprofileSession& session_;
  const bool has_heading_;
  std::vector<profile::Event> events_;
  std::map<OpSymbol, OpCounts> counts_;
  std::map<OpSymbol, std::map<OpSymbol, OpCounts>> callers_, callees_;
  OpCounts total_;
  bool shows_images_ = false;
  bool shows_applications_ = false;
  std::string text_;
};

}  // namespace

Result<int> run_opreport(CommandLine& line) {
  const OprofileSession session = PMUKIT_TRY(OprofileSession::open(line));
  OutputFile output = PMUKIT_TRY(session.flags.claim_output(OutputMode::whole));
  PMUKIT_TRY(output.commit(PMUKIT_TRY(Opreport(line, session).run())));
  return 0;
}

}  // namespace pmukit::commands
