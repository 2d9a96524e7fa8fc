#include "base/job_roster.hpp"

#include "base/format.hpp"

namespace pmukit {

Result<void> JobRoster::add(const Rank& rank, const std::string& file) {
  if (files_.empty()) first_ = rank;
  if (rank.size != first_.size || rank.job != first_.job) {
    return fail(ErrorKind::bad_input, format("it is from another job than {}", files_[first_.number]),
                "remove what an earlier job left, or name only one job's files", file);
  }
  const auto [known, is_new] = files_.try_emplace(rank.number, file);
  if (is_new) return {};
  return fail(ErrorKind::bad_input, format("it is from rank {}, as {} is", rank.number, known->second),
              "name only one of them", file);
}

std::optional<Error> JobRoster::note() const {
  if (missing() == 0) return std::nullopt;
  int lacking = 0;
  while (files_.contains(lacking)) ++lacking;
  return Error{ErrorKind::bad_input,
               format("the files hold only {} of the job's {} ranks; the first that is missing is {}",
                      files_.size(), first_.size, lacking)};
}

}  // namespace pmukit
