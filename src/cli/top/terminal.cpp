#include "terminal.hpp"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace pmukit::commands {
namespace {

// The other screen, with no cursor and no wrapping of lines.
constexpr std::string_view kTakeScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kReturnScreen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

struct Binding {
  std::string_view typed;
  Key key;
};
constexpr auto kBindings = std::to_array<Binding>({
    {"q", Key::quit},       {"Q", Key::quit},       {" ", Key::pause},         {"c", Key::cpus},
    {"p", Key::processes},  {"g", Key::cgroups},    {"f", Key::functions},     {"\n", Key::enter},
    {"\r", Key::enter},     {"u", Key::callers},    {"d", Key::callees},       {"\x7f", Key::back},
    {"\b", Key::back},      {"a", Key::letter_a},   {"e", Key::next_event},    {"r", Key::reverse},
    {"<", Key::left},       {">", Key::right},      {"\x1b[A", Key::up},       {"\x1b[B", Key::down},
    {"\x1b[C", Key::right}, {"\x1b[D", Key::left},  {"\x1b[5~", Key::page_up}, {"\x1b[6~", Key::page_down},
    {"\x1b[H", Key::home},  {"\x1b[1~", Key::home}, {"\x1b[F", Key::end},      {"\x1b[4~", Key::end},
});

// A signal handler needs these.
termios keyboard_before;
volatile std::sig_atomic_t holds_keyboard = 0;
volatile std::sig_atomic_t holds_screen = 0;

bool is_ours(int fd) {
  const pid_t job = tcgetpgrp(fd);
  return job == getpgrp() || (job < 0 && isatty(fd) != 0);
}

void give_back() {
  if (holds_screen != 0 && write(STDOUT_FILENO, kReturnScreen.data(), kReturnScreen.size()) >= 0)
    holds_screen = 0;
  if (holds_keyboard != 0 && is_ours(STDIN_FILENO)) tcsetattr(STDIN_FILENO, TCSANOW, &keyboard_before);
  holds_keyboard = 0;
}

void give_back_and_die(int signal) {
  give_back();
  raise(signal);
}

void take_keyboard() {
  if (!is_ours(STDIN_FILENO)) return;
  if (holds_keyboard == 0 && tcgetattr(STDIN_FILENO, &keyboard_before) != 0) return;
  holds_keyboard = 1;
  termios by_key = keyboard_before;
  by_key.c_lflag &= ~tcflag_t{ICANON | ECHO};
  by_key.c_cc[VMIN] = 1;
  by_key.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

/// Ctrl-Z. Returns when the job goes on.
void pause_job() {
  give_back();
  const sigset_t stop = signal_set({SIGTSTP});
  raise(SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace

bool Terminal::is_usable() {
  const char* kind = std::getenv("TERM");
  return is_ours(STDOUT_FILENO) && (kind == nullptr || std::string_view(kind) != "dumb");
}

Terminal::Terminal() {
  const sigset_t awaited = signal_set({SIGWINCH, SIGTSTP, SIGCONT});
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  signals_ = Fd(signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK));
  watched_ = {{{.fd = signals_.get(), .events = POLLIN}, {.fd = -1, .events = POLLIN}}};
  raise(SIGWINCH);

  const sigset_t not_fatal = signal_set({SIGWINCH, SIGTSTP, SIGCONT, SIGCHLD, SIGURG, SIGTTIN, SIGTTOU});
  struct sigaction last_act {};
  last_act.sa_handler = give_back_and_die;
  last_act.sa_flags = static_cast<int>(SA_RESETHAND);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction now {};
    if (sigismember(&not_fatal, signal) == 1 || sigaction(signal, nullptr, &now) != 0) continue;
    if (now.sa_handler == SIG_DFL) sigaction(signal, &last_act, nullptr);
  }
}

Terminal::~Terminal() { give_back(); }

bool Terminal::holds_the_screen() { return holds_screen != 0; }

ScreenSize Terminal::size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {80, 24};
  return {size.ws_col, size.ws_row};
}

Result<void> Terminal::draw(std::span<const std::string> lines) {
  watched_[1].fd = -1;
  if (!is_ours(STDOUT_FILENO)) return {};
  take_keyboard();  // Each time, since a shell resets it for a job that was stopped.
  if (holds_keyboard != 0) watched_[1].fd = STDIN_FILENO;
  std::string text(holds_screen != 0 ? "" : kTakeScreen);
  holds_screen = 1;
  // Erasing comes first, since after a full line it would take the last character too.
  text += "\x1b[H";
  for (const std::string& line : lines)
    text.append(&line == lines.data() ? "\x1b[K" : "\r\n\x1b[K").append(line);
  if (lines.size() < size().lines) text += "\r\n\x1b[J";
  return write_all(STDOUT_FILENO, text, "the terminal");
}

void Terminal::take_signals() {
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof signal) == sizeof signal) {
    if (signal.ssi_signo != SIGTSTP) continue;
    pause_job();
    watched_[1].revents = 0;  // What was typed has gone to the shell.
  }
}

std::vector<Key> Terminal::take_keys() {
  take_signals();
  if (watched_[1].revents == 0 || !is_ours(STDIN_FILENO)) return {};
  std::array<char, 1024> bytes{};
  const ssize_t got = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (got <= 0) return {Key::quit};  // The terminal is gone.
  std::vector<Key> keys;
  for (std::string_view typed(bytes.data(), static_cast<std::size_t>(got)); !typed.empty();) {
    const auto* binding =
        std::ranges::find_if(kBindings, [&](const Binding& b) { return typed.starts_with(b.typed); });
    const bool is_escape = binding == kBindings.end() && typed.front() == '\x1b';
    if (is_escape && (typed.substr(1).starts_with('[') || typed.substr(1).starts_with('O')))
      break;  // F2 sends a Q.
    if (is_escape) keys.push_back(Key::back);
    if (binding != kBindings.end()) keys.push_back(binding->key);
    typed.remove_prefix(binding != kBindings.end() ? binding->typed.size() : 1);
  }
  return keys;
}

}  // namespace pmukit::commands
