#include "cli/report/helper/job_files.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/perfdata/rank_record.hpp"

namespace pmukit::commands {

Result<void> JobFiles::add(const profile::SampleStream& stream, std::span<const std::string> notes) {
  const std::string& file = stream.recording().name();
  if (const std::optional<Rank> rank = perfdata::recorded_rank(stream.all_records()))
    PMUKIT_TRY(roster_.add(*rank, file));
  for (const std::string& text : notes) {
    std::string wording = text;
    std::erase_if(wording, is_digit);
    const auto [known, is_new] = by_wording_.try_emplace(std::move(wording), notes_.size());
    if (!is_new && notes_[known->second].file != file) {
      ++notes_[known->second].repeats;
    } else {
      notes_.push_back({text, file});
    }
  }
  return {};
}

std::vector<std::string> JobFiles::notes() const {
  std::vector<std::string> texts;
  for (const Note& note : notes_) {
    std::string& text =
        texts.emplace_back(note.text.starts_with(note.file) ? note.text : note.file + ": " + note.text);
    if (note.repeats != 0) append(text, " (and {} more like it)", note.repeats);
  }
  if (const std::optional<Error> missing = roster_.note()) texts.push_back(missing->message());
  return texts;
}

}  // namespace pmukit::commands
