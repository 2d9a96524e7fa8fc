#include "cli/report/helper/tables.hpp"

#include <cmath>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/aggregate/tree.hpp"
#include "profile/export/export.hpp"

namespace pmukit::commands {
namespace {

using profile::Event;
using profile::EventId;
using profile::Key;
using profile::Profile;

/// Under each row, -g leaves out callers with less than this share of all samples.
constexpr double kLeastBranchPercent = 0.5;

/// Writes lines of figures and keys. People get a table for each event, with the figures first and the
/// longest names last; programs get one list, with the event in each row.
class KeyedWriter {
 public:
  KeyedWriter(int fd, const ReportRequest& request, std::vector<cli::Column> figures)
      : fd_(fd), format_(request.format), keys_(request.profile.keys), figures_(std::move(figures)) {
    for (std::size_t i = 0; i < keys_.size(); ++i) order_.push_back(i);
    const auto is_short = [&](std::size_t i) { return keys_[i] != Key::symbol; };
    if (for_people()) std::stable_partition(order_.begin(), order_.end(), is_short);
    for (const std::size_t i : order_) columns_.push_back({to_string(keys_[i]), is_number(keys_[i])});
    columns_.insert(for_people() ? columns_.begin() : columns_.end(), figures_.begin(), figures_.end());
    if (!for_people()) columns_.push_back({"event"});
  }

  [[nodiscard]] bool for_people() const { return format_ == cli::Format::table; }

  Result<void> start(const Event& event, std::string_view heading) {
    event_ = event.name;
    if (writer_ && !for_people()) return {};
    std::string text = writer_ ? "\n" : "";
    PMUKIT_TRY(finish());
    cli::append_printable(text, heading);
    writer_ = std::make_unique<cli::RowWriter>(fd_, format_, columns_);
    return for_people() ? write_all(fd_, text + "\n\n", "the report") : Result<void>();
  }

  cli::Cell percent(double value, bool with_sign = false) {
    if (!for_people()) return std::round(value * 1e6) / 1e6;
    return std::string_view(
        texts_.emplace_back(with_sign ? format("{:+.2f}%", value) : format("{:.2f}%", value)));
  }

  /// `figures` may hold more than there are columns for.
  void add(std::span<const cli::Cell> figures, std::span<const std::string> keys) {
    std::vector<cli::Cell> cells;
    for (const std::size_t i : order_) {
      cells.emplace_back(std::string_view(keys[i]));
      if (is_number(keys_[i]) && !for_people()) cells.back() = std::int64_t{std::stoll(keys[i])};
    }
    figures = figures.first(figures_.size());
    cells.insert(for_people() ? cells.begin() : cells.end(), figures.begin(), figures.end());
    if (!for_people()) cells.emplace_back(event_);
    writer_->add(cells);
    texts_.clear();
  }

  /// A line of a table that has only its last column.
  void add_remark(std::string_view text) {
    std::vector<cli::Cell> cells(columns_.size());
    cells.back() = text;
    writer_->add(cells);
  }

  Result<void> finish() { return writer_ ? writer_->flush() : Result<void>(); }

 private:
  int fd_;
  cli::Format format_;
  std::vector<Key> keys_;
  std::vector<std::size_t> order_;
  std::vector<cli::Column> figures_;
  std::vector<cli::Column> columns_;
  std::unique_ptr<cli::RowWriter> writer_;
  std::string_view event_;
  std::deque<std::string> texts_;
};

std::string heading_of(const Event& event, const profile::RowQuery& query) {
  std::string text = format("{} samples of {}", event.total.samples, event.name);
  if (event.is_clock()) {
    append(text, ", standing for {:.3f} s", static_cast<double>(event.total.period) / 1e9);
  } else {
    append(text, ", standing for {} events", event.total.period);
  }
  if (query.relation == profile::Relation::none) return text;
  return format("{}; {} of {}", text, query.relation == profile::Relation::callers ? "callers" : "callees",
                query.subject);
}

void add_callers(KeyedWriter& writer, const Profile& profile, const profile::Row& row, const Event& event,
                 double least_percent) {
  const double least = static_cast<double>(event.total.period) * least_percent / 100;
  const auto branches = call_tree(profile, row.stacks, profile::Direction::callers, least);
  // A caller that accounts for all of its callee stays at its indent, so that long chains don't drift right.
  std::vector<std::pair<std::size_t, std::uint64_t>> path = {{0, UINT64_MAX}};
  for (const profile::CallNode& branch : branches) {
    path.resize(branch.depth + 1);
    const bool forks = branch.weight.period != path.back().second;
    const std::size_t indent = path.back().first + (forks ? 2 : 0);
    path.emplace_back(indent, branch.weight.period);
    writer.add_remark(format("{:{}}{:>7} <- {}", "", indent,
                             forks ? format("{:.2f}%", branch.weight.percent_of(event.total)) : "",
                             frame_label(profile.frames, branch.frame)));
  }
}

}  // namespace

Result<void> print_rows(int fd, const ReportRequest& request, const Profile& profile,
                        std::span<const EventId> events) {
  const profile::RowQuery& query = request.query;
  const bool inclusive = request.profile.stacks && std::ranges::any_of(events, [&](EventId id) {
                           return profile.events[id].has_stacks();
                         });
  const bool for_people = request.format == cli::Format::table;
  std::vector<cli::Column> columns = {{"self", true}, {"samples", true}};
  if (!for_people) columns.push_back({"period"});
  if (inclusive) columns.push_back({"inclusive", true});
  if (inclusive && !for_people) columns.push_back({"inclusive_samples"});
  KeyedWriter writer(fd, request, columns);

  for (const EventId id : events) {
    const Event& event = profile.events[id];
    const std::vector<profile::Row> rows = PMUKIT_TRY(tabulate(profile, id, query));
    if (rows.empty() && event.total.samples != 0)
      cli::say(format("no sample of {} is left to show", event.name));
    PMUKIT_TRY(writer.start(event, heading_of(event, query)));
    for (const profile::Row& row : rows) {
      if (query.weight_of(row).percent_of(event.total) < request.least_percent.value_or(0)) break;
      std::vector<cli::Cell> figures = {writer.percent(row.self.percent_of(event.total)), row.self.samples};
      if (!for_people) figures.emplace_back(row.self.period);
      figures.push_back(event.has_stacks() ? writer.percent(row.inclusive.percent_of(event.total)) : nullptr);
      figures.push_back(event.has_stacks() ? cli::Cell(row.inclusive.samples) : nullptr);
      writer.add(figures, key_texts(profile, row));
      if (query.keep_stacks)
        add_callers(writer, profile, row, event, request.least_percent.value_or(kLeastBranchPercent));
    }
  }
  return writer.finish();
}

Result<void> print_differences(int fd, const ReportRequest& request, const Profile& baseline,
                               const Profile& profile, std::span<const EventId> events) {
  KeyedWriter writer(
      fd, request,
      {{"baseline", true}, {"self", true}, {"delta", true}, {"baseline_samples", true}, {"samples", true}});
  for (const EventId id : events) {
    const Event& event = profile.events[id];
    const EventId earlier = PMUKIT_TRY(counterpart(baseline, event));
    const Event& before = baseline.events[earlier];
    PMUKIT_TRY(writer.start(event, format("{}; baseline: {}", heading_of(event, request.query),
                                          heading_of(before, request.query))));
    for (const profile::Difference& row :
         PMUKIT_TRY(compare(baseline, earlier, profile, id, request.query))) {
      if (std::abs(row.change) < request.least_percent.value_or(0)) break;
      const std::vector<cli::Cell> figures = {writer.percent(row.before.percent_of(before.total)),
                                              writer.percent(row.after.percent_of(event.total)),
                                              writer.percent(row.change, true), row.before.samples,
                                              row.after.samples};
      writer.add(figures, row.keys);
    }
  }
  return writer.finish();
}

}  // namespace pmukit::commands
