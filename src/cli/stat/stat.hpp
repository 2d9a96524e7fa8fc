// All of `stat`, for the command itself and for other tools' command lines.
#pragma once

#include <memory>

#include "flags.hpp"

namespace pmukit::commands {

/// What another tool's command line does differently. Left as it is, it is `pmukit stat`.
class StatFrontEnd {
 public:
  virtual ~StatFrontEnd() = default;

  /// Called once the flags are read, before anything is opened.
  virtual Result<void> adjust(StatInvocation& /*invocation*/) { return {}; }
  virtual std::unique_ptr<StatLayout> make_layout(const StatLayout::Context& context);
  virtual void note(const Error& note) { cli::say(note.message()); }
};

Result<int> run_stat(cli::Arguments arguments, StatFrontEnd& front_end);

}  // namespace pmukit::commands
