#include "cli/compat/reports/oprofile_session.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "compat/commands/oprofile_flags.hpp"

namespace pmukit::commands {
namespace {

/// A thread's name holds this much of its program's.
constexpr std::size_t kLongestComm = 15;

std::string_view leaf_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// The recording has each binary's real path.
void add_images(std::vector<std::string>& images, std::string_view list) {
  for (const std::string_view name : split(list, ',')) {
    std::array<char, PATH_MAX> real{};
    images.emplace_back(name);
    if (realpath(images.back().c_str(), real.data()) != nullptr) images.emplace_back(real.data());
  }
}

bool matches_image(std::span<const std::string> globs, std::string_view path) {
  return matches_any(globs, path) || matches_any(globs, leaf_of(path));
}

/// Returns the names of the sessions.
Result<std::vector<std::string>> read_specification(CommandLine& line, OprofileSession& session) {
  std::vector<std::string> sessions;
  for (const std::string& word : line.operands) {
    const auto [tag, value] = cut(word, ':');
    if (word == "{" || tag == "archive")
      return fail(ErrorKind::usage, format("'{}' is not supported", word),
                  "`pmukit diff OLD NEW` compares recordings");
    if (tag == word || tag == "image") {
      add_images(session.images, tag == word ? tag : value);
    } else if (tag == "lib-image" || tag == "image-exclude") {
      add_images(tag == "lib-image" ? session.libraries : session.excluded_images, value);
    } else if (tag == "event" || tag == "session") {
      for (const std::string_view name : split(value, ','))
        (tag == "event" ? session.events : sessions).emplace_back(name);
    } else if (tag == "tgid" || tag == "tid" || tag == "cpu") {
      if (value != "all") line.pass(tag == "tgid" ? "--pid" : format("--{}", tag), value);
    } else {
      return fail(ErrorKind::usage, format("the tag '{}:' is not supported", tag),
                  "use image, lib-image, image-exclude, event, session, tgid, tid or cpu");
    }
  }
  return sessions.empty() ? std::vector<std::string>{"current"} : sessions;
}

}  // namespace

Result<OprofileSession> OprofileSession::open(CommandLine& line) {
  OprofileSession session;
  for (const std::string& name : PMUKIT_TRY(read_specification(line, session))) {
    const std::string folder = format("{}/{}", compat::samples_folder(line), name);
    std::vector<std::string> files = list_folder(folder).value_or(std::vector<std::string>());
    std::erase_if(files, [](const std::string& file) { return !file.ends_with(".data"); });
    if (files.empty()) {
      return fail(ErrorKind::bad_input, "no recording is there",
                  "run this operf first, or give --session-dir; OProfile's own sample files can't be read",
                  folder);
    }
    for (const std::string& file : files) line.pass("--input", format("{}/{}", folder, file));
  }
  const std::string demangling = line.value("--demangle").value_or("normal");
  if (demangling != "none" && demangling != "normal" && demangling != "smart")
    return fail(ErrorKind::usage, format("--demangle is '{}'", demangling), "give none, normal or smart");
  if (demangling == "none") line.pass("--no-demangle");
  session.flags = PMUKIT_TRY(recording_flags_of(line));
  session.symbols = line.list("--include-symbols");
  session.excluded_symbols = line.list("--exclude-symbols");
  session.excludes_dependent = line.has("--exclude-dependent");
  for (compat::GivenFlag& flag : line.given) {
    if (flag.name == "--threshold" && flag.value && flag.value->ends_with('%')) flag.value->pop_back();
  }
  session.threshold = PMUKIT_TRY(number_of_flag(line, "--threshold", 0, 100)).value_or(0);
  return session;
}

bool OprofileSession::admits(const profile::Event& event) const {
  const auto is_named = [&](const std::string& glob) {
    return matches_glob(glob, cut(event.name, ':').first);
  };
  return event.total.samples != 0 && (events.empty() || std::ranges::any_of(events, is_named));
}

bool OprofileSession::admits(std::string_view application, std::string_view image,
                             std::string_view symbol) const {
  return (images.empty() || matches_image(images, application) || matches_image(images, image)) &&
         (libraries.empty() || matches_image(libraries, image)) &&
         !matches_image(excluded_images, application) && !matches_image(excluded_images, image) &&
         (!excludes_dependent || image == application) && (symbols.empty() || matches_any(symbols, symbol)) &&
         !matches_any(excluded_symbols, symbol);
}

std::string application_of(const profile::History& history, std::string_view comm) {
  std::string_view found = comm;
  for (const profile::Image& image : history.images()) {
    const std::string_view leaf = leaf_of(image.path);
    if (image.kind != profile::Image::Kind::file || !leaf.starts_with(comm)) continue;
    if (leaf.substr(0, kLongestComm) == comm) return image.path;
    // As "python3" is a link to "python3.11".
    if (leaf.find_first_not_of("0123456789.-", comm.size()) == std::string_view::npos) found = image.path;
  }
  return std::string(found);
}

std::vector<std::string> describe_session(const profile::SampleStream& stream,
                                          std::span<const profile::Event> events) {
  std::string_view cpu = stream.recording().metadata().text(perfdata::Feature::cpu_description);
  if (cpu.empty()) cpu = stream.recording().metadata().text(perfdata::Feature::cpu_id);
  std::vector<std::string> lines = {"CPU: " + utf8::printable(cpu.empty() ? "unknown" : cpu)};
  for (const profile::Event& event : events) {
    // The name is as operf was given it: NAME:COUNT:MASK:KERNEL:USER.
    const std::vector<std::string_view> parts = split(event.name, ':');
    const bool has_mask = parts.size() > 2 && parse_c_unsigned(parts[2]) != 0;
    const bool on_x86 = stream.recording().metadata().text(perfdata::Feature::arch) == "x86_64";
    const std::uint64_t mask = on_x86 && event.attr.type >= PERF_TYPE_RAW ? event.attr.config >> 8 & 0xff : 0;
    lines.push_back(utf8::printable(format("Counted {} events ({}) with a unit mask of {:#04x} ({}) count {}",
                                           cut(event.name, ':').first, event.name, mask,
                                           has_mask    ? parts[2]
                                           : mask != 0 ? "default"
                                                       : "No unit mask",
                                           event.total.period / event.total.samples)));
  }
  return lines;
}

std::string oprofile_percent(std::uint64_t samples, std::uint64_t total) {
  if (samples == 0) return "      0";
  const double percent = 100 * static_cast<double>(samples) / static_cast<double>(total);
  return percent > 0.001 ? format("{:7.4f}", percent).substr(0, 7) : format("{:7.1e}", percent);
}

bool matches_any(std::span<const std::string> globs, std::string_view name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob == name || fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
  });
}

}  // namespace pmukit::commands
