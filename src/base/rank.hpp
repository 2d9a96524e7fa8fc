// This process's place in a parallel job, as its launcher's environment gives it, and the files that ranks
// keep.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit {

struct Rank {
  int number = 0;
  int size = 1;              // The job's ranks.
  std::optional<int> local;  // Its number among the ranks of its node.
  std::string job;           // The same for all ranks of one launch. Empty if the launcher gives none.

  [[nodiscard]] bool is_in_job() const { return number >= 0 && number < size; }
};

/// Under Open MPI, MPICH and its kin, or a step of Slurm. None for a job of one rank.
[[nodiscard]] std::optional<Rank> own_rank();

[[nodiscard]] std::string host_name();

/// Replaces {rank}, {pid} and {host}. Outside a job, the rank is 0.
[[nodiscard]] std::string expand_output_name(std::string_view name);

/// The same, but a rank whose file others would write too gets NAME.rankN. A pipe or a device is shared.
[[nodiscard]] std::string own_output_name(std::string_view name);

/// N, for NAME.rankN.
[[nodiscard]] std::optional<int> rank_in_name(std::string_view path);

/// The files that the names of inputs stand for. {rank}, {pid} and {host} match whatever they may have
/// become, and a name that no file has stands for its ranks' files. It is an error if one file comes twice.
Result<std::vector<std::string>> expand_input_names(std::span<const std::string> names);

}  // namespace pmukit
