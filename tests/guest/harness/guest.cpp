#include "guest/harness/guest.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "base/file.hpp"
#include "base/format.hpp"
#include "support/paths.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::guest {
namespace {

using test::must;

constexpr int kHostLacksSomething = 77;
constexpr int kProgramMissing = 127;

Run unavailable(const std::string& why) {
  if (std::getenv("PMUKIT_REQUIRE_GUESTS") != nullptr) throw std::runtime_error(why);
  return {.unavailable = why};
}

void write_jobs(const Guest& guest, const test::Scratch& folder) {
  std::string setup;
  for (const auto& [name, value] : guest.sysctls) append(setup, "sysctl -qw '{}={}'\n", name, value);
  folder.write("root/jobs/setup", setup);
  for (std::size_t i = 0; i < guest.commands.size(); ++i)
    folder.write(format("root/jobs/{}", i), guest.commands[i]);
  for (const auto& [path, contents] : guest.files) folder.write("root/" + path, contents);
}

test::Outcome prepare(const Guest& guest, const test::Scratch& folder) {
  std::vector<std::string> words = {test::source_path("tests/guest/prepare"),
                                    test::build_path("."),
                                    folder.path(),
                                    guest.machine.debian_arch,
                                    guest.machine.triplet,
                                    guest.machine.kernel_package};
  words.insert(words.end(), guest.programs.begin(), guest.programs.end());
  return test::run(words);
}

test::Outcome run_qemu(const Guest& guest, const test::Scratch& folder) {
  std::vector<std::string> words = {"timeout", "-k", "5", std::to_string(guest.timeout_seconds)};
  words.insert(words.end(), guest.machine.qemu.begin(), guest.machine.qemu.end());
  words.insert(words.end(),
               {"-accel", "tcg", "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot", "-serial",
                "stdio", "-smp", std::to_string(guest.cpus), "-kernel", folder.path("kernel"), "-initrd",
                folder.path("initrd"), "-append", guest.machine.kernel_arguments + " quiet panic=-1"});
  return test::run(words);
}

/// QEMU's own status says nothing about the guest; only a whole archive on the console does.
void unpack_results(const test::Outcome& qemu, const test::Scratch& folder) {
  constexpr std::string_view kOpening = "@@results";
  const std::size_t begin = qemu.out.find(kOpening);
  const std::size_t end = qemu.out.find("@@end", begin);
  if (end == std::string::npos)
    throw std::runtime_error(
        format("the guest didn't finish (status {}):\n{}{}", qemu.status, qemu.out, qemu.err));
  const auto archive = std::string_view(qemu.out).substr(0, end).substr(begin + kOpening.size());
  const auto unpacked = test::run({"sh", "-c", "base64 -di | tar -xzm -C \"$0\"", folder.path()}, archive);
  if (unpacked.status != 0) throw std::runtime_error("the guest's results are damaged: " + unpacked.err);
}

Run read_results(const Guest& guest, const test::Scratch& folder) {
  const auto contents = [&](const std::string& name) { return must(read_text_file(folder.path(name))); };
  Run run;
  for (std::size_t i = 0; i < guest.commands.size(); ++i) {
    run.commands.push_back({.status = std::stoi(contents(format("{}.status", i))),
                            .out = contents(format("{}.out", i)),
                            .err = contents(format("{}.err", i))});
  }
  for (const std::string& name : must(list_folder(folder.path("files"))))
    run.files[name] = contents("files/" + name);
  return run;
}

}  // namespace

Machine arm64(const std::string& cpu) {
  // QEMU counts instructions only under -icount.
  return {
      .debian_arch = "arm64",
      .triplet = "aarch64-linux-gnu",
      .kernel_package = "linux-image-cloud-arm64",
      .qemu = {"qemu-system-aarch64", "-M", "virt", "-cpu", cpu, "-m", "768", "-icount", "shift=0,sleep=off"},
      .kernel_arguments = "console=ttyAMA0"};
}

Machine arm64_new_kernel() {
  Machine machine = arm64();
  machine.kernel_package = "linux-image-6.12-cloud-arm64";
  return machine;
}

Run boot(const Guest& guest) {
  const auto& words = guest.machine.qemu;
  const auto emulator = std::find_if(words.begin(), words.end(),
                                     [](const auto& word) { return word.starts_with("qemu-system-"); });
  if (emulator != words.end() && !test::has_program(*emulator))
    return unavailable(*emulator + " is missing; run ./dev packages guest");

  const test::Scratch folder;
  write_jobs(guest, folder);
  const test::Outcome prepared = prepare(guest, folder);
  if (prepared.status == kHostLacksSomething) return unavailable(prepared.err);
  if (prepared.status != 0) throw std::runtime_error("can't prepare the guest:\n" + prepared.err);

  const test::Outcome qemu = run_qemu(guest, folder);
  if (qemu.status == kProgramMissing) return unavailable(qemu.err);
  const test::Scratch results;
  unpack_results(qemu, results);
  return read_results(guest, results);
}

}  // namespace pmukit::guest
