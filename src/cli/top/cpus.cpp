// The view by CPU, core, die, socket or node.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "live_count.hpp"
#include "overview.hpp"
#include "source.hpp"
#include "utilisation.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kPercentWidth = 5;

class CpuSource final : public Source {
 public:
  explicit CpuSource(SourceRequest request) : request_(std::move(request)), utilisation_(machine()) {}

  Result<void> open() {
    Query& query = request_.query;
    const Target given = query.target.value_or(Target());
    target_ = {.cpus = given.cpus, .cgroups = given.cgroups};
    query.target = target_;
    if (query.aggregation == Aggregation::all) query.aggregation = Aggregation::cpu;
    const bool is_overview = names_nothing(query);
    shows_utilisation_ = is_overview && target_.cgroups.empty() && utilisation_.is_known();
    aggregations_ = {query.aggregation};
    if (shows_utilisation_ && !request_.sees_everyone && query.aggregation == Aggregation::cpu) {
      if (const auto refusal = refusal_of_cpus(kernel::live(), request_.platform)) request_.note(*refusal);
      return {};
    }
    if (is_overview) {
      if (const auto lack = add_overview(query, By::cpu, kernel::live(), request_.platform))
        request_.note(*lack);
    }
    // Every aggregation is kept up, so that a key shows another at once.
    for (const Aggregation other :
         {Aggregation::cpu, Aggregation::core, Aggregation::die, Aggregation::socket, Aggregation::node}) {
      if (request_.is_interactive && other != query.aggregation && machine().topology())
        aggregations_.push_back(other);
    }
    std::ranges::sort(aggregations_);
    shown_ =
        static_cast<std::size_t>(std::ranges::find(aggregations_, query.aggregation) - aggregations_.begin());
    std::vector<Aggregation> with_totals = aggregations_;
    with_totals.push_back(Aggregation::all);
    count_ = PMUKIT_TRY(LiveCount::open(PMUKIT_TRY(resolve_shared(request_.platform, query)), target_,
                                        with_totals, request_.note));
    utilisation_.end_interval();
    return {};
  }

  void add_watched(std::vector<pollfd>& watched) override {
    if (count_) count_->add_watched(watched);
  }

  Result<std::chrono::nanoseconds> attend(std::span<const pollfd> watched, bool paused) override {
    if (count_) count_->attend();
    return Source::attend(watched, paused);
  }

  Result<void> end_interval() override {
    if (count_) count_->end_interval();
    if (shows_utilisation_) utilisation_.end_interval();
    return {};
  }

  Result<Grid> grid(std::size_t /*index*/) override {
    const Aggregation per = aggregations_[shown_];
    const std::string_view name = per == Aggregation::cpu ? "CPU" : cli::name_of(per);
    Grid grid{.title = format("per {}", name), .heading = to_upper(name), .page = "cpu"};
    grid.keys =
        format("{}< > sort  r reverse  up, down scroll", aggregations_.size() > 1 ? "a aggregation  " : "");
    for (const char* column : {"busy", "user", "system", "steal"}) {
      if (shows_utilisation_) grid.columns.push_back({column, "%", kPercentWidth});
    }
    if (!count_) {
      grid.totals.push_back(line_of({}, Aggregation::all));
      for (const int cpu : target_.cpus.empty() ? machine().online().value_or(CpuList()) : target_.cpus)
        grid.lines.push_back(line_of({.cpu = cpu}, per));
      return grid;
    }
    grid.add_columns(count_->results(shown_));
    add_lines(grid, grid.lines, count_->results(shown_));
    add_lines(grid, grid.totals, count_->results(aggregations_.size()));
    return grid;
  }

  bool press(Key key, const std::string& /*chosen*/) override {
    if (key == Key::letter_a) shown_ = (shown_ + 1) % aggregations_.size();
    return key == Key::letter_a;
  }

 private:
  [[nodiscard]] const Machine& machine() const { return request_.platform.machine(); }

  [[nodiscard]] bool holds(const Aggregate& aggregate, int cpu) const {
    if (!target_.cpus.empty() && !has_cpu(target_.cpus, cpu)) return false;
    if (aggregate.cpu >= 0) return aggregate.cpu == cpu;
    const Result<Topology>& topology = machine().topology();
    const CpuPlace* found = topology ? topology->place(cpu) : nullptr;
    const CpuPlace place = found != nullptr ? *found : CpuPlace();
    const auto fits = [](int wanted, int own) { return wanted < 0 || wanted == own; };
    return fits(aggregate.node, place.node) && fits(aggregate.socket, place.package) &&
           fits(aggregate.die, place.die) && fits(aggregate.cache, place.cache) &&
           fits(aggregate.cluster, place.cluster) && fits(aggregate.core, place.core);
  }

  [[nodiscard]] Grid::Line line_of(const Aggregate& aggregate, Aggregation per) const {
    const std::string label = cli::label_of(aggregate, per);
    Grid::Line line{utf8::printable(format("{}{}{}", aggregate.cgroup, aggregate.cgroup.empty() ? "" : ":",
                                           label.empty() ? "all" : label))};
    if (!shows_utilisation_) return line;
    line.cells.assign(4, Grid::Cell::percent({}));
    if (const auto shares = utilisation_.of([&](int cpu) { return holds(aggregate, cpu); })) {
      line.cells = {Grid::Cell::percent(shares->busy()), Grid::Cell::percent(shares->user),
                    Grid::Cell::percent(shares->system), Grid::Cell::percent(shares->steal)};
    }
    return line;
  }

  void add_lines(Grid& grid, std::vector<Grid::Line>& lines, const Results& results) const {
    for (std::size_t i = 0; i < results.aggregates.size(); ++i)
      grid.add_cells(lines.emplace_back(line_of(results.aggregates[i], results.aggregation)), results, i);
  }

  SourceRequest request_;
  Target target_;
  Utilisation utilisation_;
  bool shows_utilisation_ = false;
  std::vector<Aggregation> aggregations_;
  std::size_t shown_ = 0;
  std::unique_ptr<LiveCount> count_;  // Null if the user may not count, and named nothing.
};

}  // namespace

Result<std::unique_ptr<Source>> open_cpus(SourceRequest request) {
  auto source = std::make_unique<CpuSource>(std::move(request));
  PMUKIT_TRY(source->open());
  return source;
}

}  // namespace pmukit::commands
