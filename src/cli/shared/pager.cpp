#include "cli/shared/pager.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "cli/shared/output.hpp"

namespace pmukit::cli {

Result<void> print_paged(std::string_view text) {
  winsize screen{};
  const bool is_long = ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 0 &&
                       std::ranges::count(text, '\n') >= screen.ws_row;
  const char* const pager = std::getenv("PAGER");
  if (!is_long || (pager != nullptr && *pager == '\0')) return print(text);

  // A file and not a pipe, so that a pager that quits early raises no SIGPIPE. `system` leaves Ctrl-C to it.
  const Fd file(memfd_create("pmukit-page", 0));
  PMUKIT_TRY(write_all(file.get(), text, "the pager"));
  const std::string command =
      format("export LESS=\"${{LESS-FRX}}\"; exec </dev/fd/{}; {}", file.get(),
             pager != nullptr ? pager : "command -v less >/dev/null && exec less; exit 127");
  constexpr int kNotFound = 127;
  const int status = std::system(command.c_str());
  return status < 0 || WEXITSTATUS(status) == kNotFound ? print(text) : Result<void>();
}

}  // namespace pmukit::cli
