#include "os/launch/control.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::launch {
namespace {

/// perf sends the NUL too, and its clients read five bytes.
constexpr std::string_view kAcknowledgement("ack\n\0", 5);
constexpr std::string_view kLineEnds("\n\0", 2);
constexpr std::size_t kLongestCommand = 256;

ControlCommand command_of(std::string_view line) {
  const auto [word, argument] = cut(line, ' ');
  if (line == "enable") return {Request::enable};
  if (line == "disable") return {Request::disable};
  if (line == "stop") return {Request::stop};
  if (line == "ping" || line == "snapshot") return {};
  // perf acknowledges these whatever comes of them, and so their senders wait for that.
  const bool is_perfs = word == "enable" || word == "disable" || word == "evlist";
  return {.acknowledged = is_perfs,
          .complaint = Error{ErrorKind::usage, format("'{}' was ignored", line.substr(0, kLongestCommand)),
                             "send enable, disable, stop or ping, with no argument", "--control"}};
}

Result<Fd> open_fifo(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode))
    return fail(ErrorKind::usage, "--control needs a FIFO here", "make it with mkfifo", path);
  // With both ends held, neither opening nor reading depends on whether anybody else has it open.
  Fd fifo(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!fifo) return fail_errno(errno, "open", path);
  return fifo;
}

Result<Fd> copy_descriptor(std::string_view text, int unfit_mode) {
  const std::optional<std::uint64_t> number = parse_unsigned(text, 10);
  const int flags =
      number && number <= std::uint64_t{INT_MAX} ? fcntl(static_cast<int>(*number), F_GETFL) : -1;
  if (!number || flags < 0 || (flags & O_ACCMODE) == unfit_mode) {
    return fail(ErrorKind::usage,
                format("'{}' is no descriptor that is open for {}", text,
                       unfit_mode == O_WRONLY ? "reading" : "writing"),
                "open one first, as with `exec {fd}<>FIFO` in Bash", "--control");
  }
  // A number that the user forgot to open may well be a descriptor of our own, such as the output's.
  struct stat status {};
  fstat(static_cast<int>(*number), &status);
  if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) && !S_ISCHR(status.st_mode))
    return fail(ErrorKind::usage, format("descriptor {} is no pipe, socket or terminal", text),
                "open one first, as with `exec {fd}<>FIFO` in Bash", "--control");
  Fd copy(fcntl(static_cast<int>(*number), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) return fail_errno(errno, "copy a descriptor of", "--control");
  return copy;
}

/// What `poll` says of a descriptor at once.
short state_of(const Fd& fd, short events) {
  pollfd asked{.fd = fd.get(), .events = events};
  return poll(&asked, 1, 0) > 0 ? asked.revents : short{0};
}

/// Whether what is written to one of them would be read back from the other.
bool is_one_pipe(const Fd& a, const Fd& b) {
  struct stat first {};
  struct stat second {};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 && S_ISFIFO(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::vector<ControlCommand> take_commands(std::string& received) {
  std::vector<ControlCommand> commands;
  std::string_view rest = received;
  while (!rest.empty()) {
    const std::size_t end = rest.find_first_of(kLineEnds);
    const std::string_view line = trim(rest.substr(0, end));
    ControlCommand command = command_of(line);
    if (end == std::string_view::npos && command.complaint && rest.size() < kLongestCommand) break;
    if (!line.empty()) commands.push_back(std::move(command));
    rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
  }
  received.erase(0, received.size() - rest.size());
  return commands;
}

Result<Control> Control::open(std::string_view spec, bool takes_marks) {
  Control control;
  if (!spec.empty()) {
    const auto [kind, names] = cut(spec, ':');
    const auto [first, second] = cut(names, ',');
    const bool is_fifo = kind == "fifo";
    if ((!is_fifo && kind != "fd") || first.empty())
      return fail(ErrorKind::usage, format("--control is '{}'", spec),
                  "give fifo:CONTROL[,ACK] or fd:CONTROL[,ACK]");
    // Both are checked before either is copied, or a copy might take the number of one that isn't open.
    if (!is_fifo && !second.empty()) PMUKIT_TRY(copy_descriptor(second, O_RDONLY));
    control.commands_ =
        PMUKIT_TRY(is_fifo ? open_fifo(std::string(first)) : copy_descriptor(first, O_WRONLY));
    if (!second.empty())
      control.acknowledgements_ =
          PMUKIT_TRY(is_fifo ? open_fifo(std::string(second)) : copy_descriptor(second, O_RDONLY));
    if (is_one_pipe(control.commands_, control.acknowledgements_))
      return fail(ErrorKind::usage, "--control has one pipe for both directions",
                  "give a second one for ACK");
  }
  if (takes_marks) control.phases_ = PMUKIT_TRY(PhaseListener::open());
  return control;
}

Variables Control::variables() const { return phases_ ? Variables{phases_->variable()} : Variables(); }

void Control::add_watched(std::vector<pollfd>& watched) const {
  if (commands_) watched.push_back({.fd = commands_.get(), .events = POLLIN});
  if (phases_) phases_->add_watched(watched);
}

void Control::serve(const Handler& handler) {
  if (commands_ && state_of(commands_, POLLIN) != 0) serve_commands(handler);
  if (!phases_) return;
  phases_->serve([&](Mark mark) {
    if (mark == Mark::begin && open_phases_++ == 0) handler.obey(Request::enable);
    if (mark == Mark::end && open_phases_ != 0 && --open_phases_ == 0) handler.obey(Request::disable);
  });
}

void Control::serve_commands(const Handler& handler) {
  std::array<char, PIPE_BUF> bytes{};
  const long size = read(commands_.get(), bytes.data(), bytes.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) {  // Its last writer has gone.
    commands_ = Fd();
    return;
  }
  received_.append(bytes.data(), static_cast<std::size_t>(size));
  for (const ControlCommand& command : take_commands(received_)) {
    if (command.complaint) handler.note(*command.complaint);
    if (command.request) handler.obey(*command.request);
    if (command.acknowledged) acknowledge();
  }
}

void Control::acknowledge() const {
  // A sender that never reads them, or has gone, must not stop the measuring.
  if (acknowledgements_ && state_of(acknowledgements_, POLLOUT) == POLLOUT)
    static_cast<void>(write_all(acknowledgements_.get(), kAcknowledgement, "--control"));
}

Error Control::nobody_can_enable() {
  return {ErrorKind::usage, "with -D -1 and no command, nothing would ever enable the events",
          "add --control"};
}

Error Control::never_enabled() {
  return {ErrorKind::usage, "it started disabled, and was never enabled",
          "send `enable` to --control, or call pmukit_phase_begin() in the command"};
}

}  // namespace pmukit::launch
