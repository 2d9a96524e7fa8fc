#include "profile/record/record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/format.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/images.hpp"
#include "os/launch/launcher.hpp"
#include "profile/record/features.hpp"

namespace pmukit::sample {
namespace {

using Tell = std::function<void(std::string_view)>;
using Wake = launch::Launcher::Wake;

/// A recorder that is killed leaves at most this much unwritten.
constexpr auto kLongestDelay = std::chrono::milliseconds(250);

Result<launch::Child> prepare_child(launch::Launcher& launcher, const Request& request) {
  if (request.output != "-") return launcher.prepare(request.command);
  const Fd ours(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  Result<launch::Child> child = launcher.prepare(request.command);
  dup2(ours.get(), STDOUT_FILENO);
  return child;
}

Result<Sampler> open_sampler(kernel::Kernel& kernel, const Platform& platform, const Request& request,
                             const Target& scope, const Tell& tell) {
  Settings settings = request.settings;
  settings.start_on_exec = !request.scope;
  const std::uint64_t most = images::most_samples_a_second().value_or(UINT64_MAX);
  settings.default_frequency = std::min(settings.default_frequency, most);
  if (settings.frequency > most) {
    tell(format("sampling at {} Hz, which is kernel.perf_event_max_sample_rate", most));
    settings.frequency = most;
  }
  if (!request.events.empty()) {
    Events events;
    for (const std::string& spec : request.events)
      PMUKIT_TRY(encode_into(events, platform, spec, request.dialect));
    return Sampler::open(kernel, platform, std::move(events), scope, settings);
  }
  const auto open = [&](std::string_view name) -> Result<Sampler> {
    return Sampler::open(kernel, platform, PMUKIT_TRY(encode(platform, name, Dialect::perf)), scope,
                         settings);
  };
  Result<Sampler> sampler = open("cycles");
  if (sampler ||
      (sampler.error().kind != ErrorKind::no_pmu && sampler.error().kind != ErrorKind::unsupported)) {
    return sampler;
  }
  Sampler clock = PMUKIT_TRY(open("cpu-clock"));
  tell(format("sampling cpu-clock, as cycles can't be sampled: {}", sampler.error().cause));
  return clock;
}

/// Until the command ends; or without one, until the tasks do or the user interrupts.
Result<void> keep_draining(launch::Launcher& launcher, launch::Child* child, Sampler& sampler,
                           Recorder& recorder) {
  while (true) {
    const Wake wake = launcher.wait(child, launch::Clock::now() + kLongestDelay, sampler.watched());
    const bool ended = sampler.tasks_have_ended();
    if (child != nullptr ? wake == Wake::exited : ended || wake == Wake::interrupted) return {};
    PMUKIT_TRY(recorder.drain());
  }
}

}  // namespace

Result<Outcome> record(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                       const Request& request, const Tell& tell) {
  std::optional<launch::Child> held;
  if (!request.command.empty() || !request.scope) held.emplace(PMUKIT_TRY(prepare_child(launcher, request)));
  launch::Child* const child = held ? &*held : nullptr;
  const Target scope = child != nullptr && !request.scope ? Target{.threads = {child->pid()}}
                                                          : request.scope.value_or(Target());
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then an error like a full disk.

  Sampler sampler = PMUKIT_TRY(open_sampler(kernel, platform, request, scope, tell));
  for (const Error& note : sampler.notes()) tell(note.message());
  perfdata::Features features =
      PMUKIT_TRY(describe_recording(platform.machine(), request.command_line, sampler.tracepoints()));
  perfdata::Writer writer =
      PMUKIT_TRY(perfdata::Writer::create(request.output, sampler.events(), std::move(features)));
  Recorder recorder(sampler, writer);
  Result<void> written = recorder.start(scope);
  if (!written) {
    writer.abandon();
    return fail(written.error());
  }
  if (const Result<void> released = child != nullptr ? child->release() : Result<void>(); !released) {
    writer.abandon();
    tell(released.error().message());
    return Outcome{child->exit().value_or(launch::Exit()).status};
  }

  written = keep_draining(launcher, child, sampler, recorder);
  Result<Summary> summary = written ? recorder.finish() : fail(written.error());
  if (summary)
    return Outcome{child != nullptr ? child->exit().value_or(launch::Exit()).status : 0, std::move(*summary)};
  sampler.stop();
  if (child != nullptr && !child->exit()) {
    tell(format("sampling has stopped, and the command goes on: {}", summary.error().cause));
    while (launcher.wait(child) != Wake::exited) continue;
  }
  summary.error().remedy = "the recording is cut short, but `pmukit report` reads what it has";
  return fail(summary.error());
}

}  // namespace pmukit::sample
