// `pmukit buildid-list`, in perf's layout.
#include <set>

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "cli/report/recording/recording_flags.hpp"
#include "profile/perfdata/build_id.hpp"

namespace pmukit::commands {
namespace {

/// The paths of the binaries that are in some sample's stack.
Result<std::set<std::string>> binaries_with_hits(profile::SampleStream& stream) {
  std::set<const profile::Binary*> binaries;
  while (stream.next() != nullptr) {
    for (const profile::StackEntry& entry : stream.stack()) binaries.insert(entry.code.location->binary);
  }
  PMUKIT_TRY(stream.status());
  std::set<std::string> paths;
  for (const profile::Binary* binary : binaries) paths.insert(binary->path);
  return paths;
}

Result<std::string> list_build_ids(const RecordingFlags& flags, bool only_kernel, bool only_hits) {
  const std::string input = PMUKIT_TRY(flags.only_input());
  if (const auto elf = profile::ElfFile::open(input, {})) {
    if (elf->build_id().empty())
      return fail(ErrorKind::bad_input, "it has no build id", "link it with --build-id", input);
    return perfdata::build_id_text(elf->build_id()) + '\n';
  }
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(flags.open(input, frames));
  const auto& in_header = stream->recording().metadata().build_ids;
  std::set<std::pair<std::string_view, std::string_view>> ids(in_header.begin(), in_header.end());
  for (const profile::Image& image : stream->history().images()) {
    if (!image.build_id.empty()) ids.emplace(image.path, image.build_id);
  }
  const std::set<std::string> hit =
      only_hits ? PMUKIT_TRY(binaries_with_hits(*stream)) : std::set<std::string>();
  std::string text;
  for (const auto& [path, id] : ids) {
    if (only_kernel && path == perfdata::kKernelName) return perfdata::build_id_text(id) + '\n';
    if (!only_hits || hit.contains(std::string(path)))
      append(text, "{:<40} {}\n", perfdata::build_id_text(id), utf8::printable(path));
  }
  if (only_kernel)
    return fail(ErrorKind::bad_input, "the recording doesn't have the kernel's build id", {}, input);
  if (text.empty()) flags.say("the recording has no build ids");
  return text;
}

Result<int> run_buildid_list(cli::Arguments arguments) {
  cli::Options options("buildid-list",
                       "List the build ids of a recording's binaries, or give that of one binary.",
                       "pmukit buildid-list\n"
                       "pmukit buildid-list --with-hits");
  RecordingFlags flags;
  bool only_kernel = false;
  bool only_hits = false;
  flags.add_files(options);
  options.flag("-k,--kernel", only_kernel, "Only the recorded kernel's");
  options.flag("-H,--with-hits", only_hits, "Only binaries that have samples");
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  flags.stream.naming.inlines = false;
  PMUKIT_TRY(flags.finish());
  OutputFile output = PMUKIT_TRY(flags.claim_output(OutputMode::whole));
  PMUKIT_TRY(output.commit(PMUKIT_TRY(list_build_ids(flags, only_kernel, only_hits))));
  return 0;
}

}  // namespace

extern const cli::Command buildid_list_helper;
const cli::Command buildid_list_helper = {.name = "buildid-list", .run = run_buildid_list};

}  // namespace pmukit::commands
