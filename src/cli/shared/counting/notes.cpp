#include "cli/shared/counting/notes.hpp"

#include "cli/shared/command.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::cli {

void say_note(const Error& note, bool quiet) {
  if (!quiet || !diagnose::is_about_machine(note)) say(note.message());
}

}  // namespace pmukit::cli
