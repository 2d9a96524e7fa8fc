#include "support/process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "support/paths.hpp"

namespace pmukit::test {

Outcome run(const std::vector<std::string>& words, std::string_view input) {
  std::array<Fd, 3> streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    streams[i] = Fd(memfd_create("stream", MFD_CLOEXEC));
    posix_spawn_file_actions_adddup2(&actions, streams[i].get(), static_cast<int>(i));
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, streams.size());  // CTest leaves its log open.
  if (auto written = write_all(streams[0].get(), input, "input"); !written)
    return {126, "", written.error().message()};
  lseek(streams[0].get(), 0, SEEK_SET);

  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return {127, "", "can't run " + words[0]};
  int status = 0;
  waitpid(child, &status, 0);

  const auto text_of = [](const Fd& stream) {
    lseek(stream.get(), 0, SEEK_SET);
    return read_text(stream.get(), "output").value();
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text_of(streams[1]),
          text_of(streams[2])};
}

Outcome run_pmukit(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), build_path("bin/pmukit"));
  return run(arguments, input);
}

Outcome run_shell(const std::string& script) {
  return run({"env", "PMUKIT=" + build_path("bin/pmukit"), "bash", "-c", script});
}

bool has_program(const std::string& name) { return run({"sh", "-c", "command -v \"$0\"", name}).status == 0; }

}  // namespace pmukit::test
