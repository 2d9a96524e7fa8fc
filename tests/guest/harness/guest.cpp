#include "guest/harness/guest.hpp"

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

test::Outcome start(const Guest& guest, const test::Scratch& folder) {
  std::vector<std::string> words = {test::source_path("tests/guest/start"), folder.path(),
                                    std::to_string(guest.cpus), std::to_string(guest.timeout_seconds),
                                    guest.machine.kernel_arguments};
  words.insert(words.end(), guest.machine.qemu.begin(), guest.machine.qemu.end());
  return test::run(words);
}

Run read_results(const Guest& guest, const test::Scratch& folder) {
  const auto contents = [&](const std::string& name) {
    return must(read_text_file(folder.path("results/" + name)));
  };
  Run run;
  for (std::size_t i = 0; i < guest.commands.size(); ++i) {
    run.commands.push_back({.status = std::stoi(contents(format("{}.status", i))),
                            .out = contents(format("{}.out", i)),
                            .err = contents(format("{}.err", i))});
  }
  for (const std::string& name : must(list_folder(folder.path("results/files"))))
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

Machine x86(const std::string& model, const Topology& topology, const std::string& kernel_arguments) {
  return {.debian_arch = "amd64",
          .triplet = "host",
          .kernel_package = "model",
          .qemu = {test::source_path("tests/x86/qemu"), model, std::to_string(topology.sockets),
                   std::to_string(topology.threads),
                   topology.small_cpus ? std::to_string(*topology.small_cpus) : "model"},
          .kernel_arguments = kernel_arguments};
}

Run boot(const Guest& guest) {
  const std::string& emulator = guest.machine.qemu.front();
  if (emulator.starts_with("qemu-system-") && !test::has_program(emulator))
    return unavailable(emulator + " is missing; run ./dev packages guest");

  const test::Scratch folder;
  write_jobs(guest, folder);
  const test::Outcome prepared = prepare(guest, folder);
  if (prepared.status == kHostLacksSomething) return unavailable(prepared.err);
  if (prepared.status != 0) throw std::runtime_error("can't prepare the guest:\n" + prepared.err);

  const test::Outcome started = start(guest, folder);
  if (started.status != 0) throw std::runtime_error(started.err);
  return read_results(guest, folder);
}

}  // namespace pmukit::guest
