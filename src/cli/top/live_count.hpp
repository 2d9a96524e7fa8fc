// A session that is read at the end of each interval.
#pragma once

#include <functional>
#include <memory>

#include "count/session.hpp"

namespace pmukit::commands {

using Note = std::function<void(const Error&)>;

class LiveCount {
 public:
  /// Starts to count. It is an error if nothing can be; `note` is told why each output can't.
  static Result<std::unique_ptr<LiveCount>> open(std::shared_ptr<const count::Resolved> resolved,
                                                 const Target& target,
                                                 std::span<const Aggregation> aggregations, const Note& note);
  explicit LiveCount(std::shared_ptr<const count::Resolved> resolved)
      : session_(kernel::live(), std::move(resolved)) {}

  void add_watched(std::vector<pollfd>& watched) const { session_.add_watched(watched); }
  void attend() { session_.inspect(false); }

  void end_interval();
  /// By one of the aggregations that it was opened with. Before the first interval's end, nothing has a
  /// value.
  const Results& results(std::size_t aggregation = 0) { return session_.results(views_[aggregation]); }

 private:
  count::Session session_;
  std::vector<count::ViewIndex> views_;
};

/// Resolves a query once, for any number of counts.
Result<std::shared_ptr<const count::Resolved>> resolve_shared(const Platform& platform, const Query& query);

/// Refuses what counts everyone's work, where each line is to have only its own.
Result<void> check_is_divisible(const count::Resolved& resolved, std::string_view among);

}  // namespace pmukit::commands
