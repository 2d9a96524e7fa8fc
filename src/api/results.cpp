#include "pmukit/results.hpp"

#include "base/text.hpp"

namespace pmukit {

const Value* Results::find(std::string_view name, std::size_t aggregate) const {
  for (std::size_t subject = 0; subject < subjects.size() && aggregate < aggregates.size(); ++subject) {
    if (same_name(subjects[subject].name, name)) return &at(aggregate, subject);
  }
  return nullptr;
}

}  // namespace pmukit
