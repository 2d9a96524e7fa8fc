#include "os/probe/helper/helper.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tracefs.hpp"
#include "os/kernel/kernel.hpp"
#include "os/probe/answer.hpp"
#include "os/probe/helper/symbols.hpp"

namespace pmukit::probe {
namespace {

constexpr int kSocket = STDIN_FILENO;
constexpr std::size_t kLongestEventName = 48;

void answer(const Result<std::string>& result) {
  const std::string message = result ? format("{}\n{}", kSuccess, *result)
                                     : format("{}\n{}\n{}", static_cast<int>(result.error().kind),
                                              result.error().cause, result.error().remedy);
  send(kSocket, message.data(), std::min(message.size(), kLongestAnswer), MSG_NOSIGNAL);
}

Result<std::string> address_of(int process, const std::string& name) {
  const LoadedSymbol symbol = PMUKIT_TRY(symbol_in_process(process, name));
  return format("{}\n{}", symbol.address, symbol.size);
}

Failure uprobes_forbidden(const std::string& symbol) {
  return fail(ErrorKind::permission, "only root may set a uprobe",
              format("without root, mem:{}:x counts the same calls", symbol));
}

Failure refused_by_kernel(int code) {
  return fail(ErrorKind::unsupported, format("the kernel refused the uprobe: {}", std::strerror(code)));
}

/// One event of tracefs's `uprobe_events`.
class TraceEvent {
 public:
  /// Returns the answer.
  Result<std::string> define(std::string_view kind, const std::string& binary, const std::string& symbol,
                             std::uint64_t offset) {
    const std::string path = PMUKIT_TRY(find_binary(binary));
    const std::vector<std::uint64_t> entries = PMUKIT_TRY(function_entries(path, symbol, offset));
    const Result<Fd> events = sysfs::open_trace_events("");
    if (!events)
      return events.error().kind == ErrorKind::permission ? uprobes_forbidden(symbol) : fail(events.error());
    list_ = Fd(openat(events->get(), "../uprobe_events", O_WRONLY | O_APPEND));
    if (!list_ && errno == ENOENT) return fail(ErrorKind::unsupported, "this kernel has no uprobes");
    if (!list_) return uprobes_forbidden(symbol);

    // The kernel would cut a path at its first space.
    const Fd file(open(path.c_str(), O_RDONLY));
    choose_name(symbol);
    for (const std::uint64_t entry : entries) {
      if (!command(format("{}:{}/{} /proc/self/fd/{}:{}\n", kind, group_, name_, file.get(), hex(entry))))
        return refused_by_kernel(errno);
    }
    const Fd id_file(openat(events->get(), format("{}/{}/id", group_, name_).c_str(), O_RDONLY));
    const std::string id(trim(PMUKIT_TRY(read_text(id_file.get(), "the uprobe's id"))));
    PMUKIT_TRY(arm(parse_unsigned(id).value_or(0)));
    return format("{}\n{}:{}", id, group_, name_);
  }

  /// False while a counter still has it open.
  bool remove() {
    everywhere_ = {};
    return command(format("-:{}/{}\n", group_, name_)) || errno != EBUSY;
  }

 private:
  /// The kernel takes a probe out of a process once no counter was made for one of its living threads. But
  /// threads swap inherited counters, so one's exit can end the counting for the rest. A counter of a whole
  /// CPU, even a stopped one, keeps the probe in every process.
  Result<void> arm(std::uint64_t id) {
    kernel::Attr attr;
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config = id;
    attr.disabled = 1;
    auto handle = kernel::Handle::open(kernel::live(), attr, kernel::Target::on_cpu(sched_getcpu()));
    if (!handle) return refused_by_kernel(handle.error());
    everywhere_ = std::move(*handle);
    return {};
  }

  void choose_name(std::string_view symbol) {
    // A pid wouldn't do, since containers share these names.
    std::uint32_t unique = 0;
    TEMP_FAILURE_RETRY(getrandom(&unique, sizeof unique, 0));
    group_ = format("probe_pmukit_{:08x}", unique);
    for (const char c : symbol.substr(0, kLongestEventName))
      name_ += is_letter(c) || (is_digit(c) && !name_.empty()) ? c : '_';
  }

  bool command(const std::string& line) { return write(list_.get(), line.data(), line.size()) > 0; }

  Fd list_;
  kernel::Handle everywhere_;
  std::string group_, name_;
};

/// Stays until the caller closes its end, however that comes about, and then removes the event.
int keep_uprobe(std::string_view kind, const std::string& binary, const std::string& symbol,
                std::uint64_t offset) {
  if (const pid_t keeper = fork(); keeper != 0) return keeper < 0 ? 1 : 0;
  setsid();
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) std::signal(signal, SIG_IGN);
  // Whoever reads the caller's output must not wait for this process.
  closefrom(STDERR_FILENO + 1);
  const Fd nothing(open("/dev/null", O_WRONLY));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);

  TraceEvent event;
  const Result<std::string> defined = event.define(kind, binary, symbol, offset);
  answer(defined);
  char end = 0;
  if (defined) TEMP_FAILURE_RETRY(recv(kSocket, &end, 1, 0));
  bool removed = event.remove();
  close(kSocket);
  for (; !removed; removed = event.remove()) usleep(100'000);
  return 0;
}

}  // namespace

int run_helper(std::span<char* const> words) {
  unsetenv("DEBUGINFOD_URLS");
  if (words.size() == 4)
    return keep_uprobe(words[0], words[1], words[2], parse_unsigned(words[3]).value_or(0));
  if (words.size() != 3) return 2;
  answer(address_of(static_cast<int>(parse_unsigned(words[1]).value_or(0)), words[2]));
  return 0;
}

}  // namespace pmukit::probe
