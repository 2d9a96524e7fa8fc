// Packs a recording with the files that `report` reads for it, in the layout where `report` looks for them.
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "cli/shared/command.hpp"
#include "os/launch/launcher.hpp"
#include "profile/perfdata/format.hpp"
#include "profile/perfdata/kept.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::commands {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kArchiveExamples = R"(
pmukit record -g -- ./a.out && pmukit archive
)";

/// A temporary folder of what tar is to pack.
class Staging {
 public:
  Staging() = default;
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    if (!folder_.empty()) fs::remove_all(folder_, ignored);
  }

  Result<void> make() {
    const char* parent = std::getenv("TMPDIR");
    std::string path = format("{}/pmukit-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp");
    if (mkdtemp(path.data()) == nullptr) return fail_errno(errno, "make a folder", path);
    folder_ = path;
    return {};
  }

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  /// tar follows the link.
  Result<void> link(const std::string& name, const std::string& source) const {
    std::error_code error;
    fs::create_symlink(fs::absolute(source, error), folder_ / name, error);
    return error ? fail_errno(error.value(), "add it to the archive", source) : Result<void>();
  }

  /// A binary is copied, since tar would take it for changed if another report marked it as used in the
  /// cache.
  Result<void> add(const std::string& name, const std::string& source) const {
    const fs::path copy = folder_ / name;
    std::error_code error;
    if (fs::exists(copy, error)) return {};
    fs::create_directories(copy.parent_path(), error);
    // The size of /proc/kallsyms is 0.
    if (source == "/proc/kallsyms")
      return PMUKIT_TRY(OutputFile::claim(copy)).commit(PMUKIT_TRY(read_text_file(source)));
    if (!error) fs::copy_file(source, copy, error);
    if (error) return fail_errno(error.value(), "add it to the archive", source);
    return {};
  }

 private:
  fs::path folder_;
};

Result<std::vector<profile::FileRead>> files_for(const std::string& recording) {
  profile::Frames frames;
  // With lines, debug files are read too.
  const auto stream = PMUKIT_TRY(profile::SampleStream::open(PMUKIT_TRY(perfdata::Reader::open(recording)),
                                                             frames, {.naming = {.lines = true}}));
  while (stream->next() != nullptr) stream->stack();
  PMUKIT_TRY(stream->status());
  for (const std::string& note : stream->notes()) cli::say(note);
  std::vector<profile::FileRead> files = stream->binaries().files_read();
  const auto& build_ids = stream->recording().metadata().build_ids;
  if (const auto kernel = build_ids.find(perfdata::kKernelName); kernel != build_ids.end()) {
    if (std::string vdso = perfdata::find_kept(recording, kernel->second, "vdso"); !vdso.empty())
      files.push_back({"vdso", kernel->second, std::move(vdso)});
  }
  return files;
}

Result<int> run_archive(cli::Arguments arguments) {
  cli::Options options("archive", "Pack a recording with its binaries, for another machine",
                       kArchiveExamples);
  std::string input = "perf.data";
  std::string output_name;
  options.option("-i,--input", "FILE", input, "The recording (default perf.data)");
  options.option("recording", "FILE", input, "The same");
  options.option("-o,--output", "FILE", output_name,
                 "Write here (default FILE.tar.gz), or - for standard output");
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (input == "-") return fail(ErrorKind::usage, "an archive holds a file", "save the recording first");
  if (output_name.empty()) output_name = input + ".tar.gz";
  OutputFile output =
      PMUKIT_TRY(OutputFile::claim(output_name, {.kind = OutputKind::report, .inputs = {input}}));
  if (isatty(output.fd()) != 0) return fail(ErrorKind::usage, "an archive is binary", "name a file with -o");

  const std::vector<profile::FileRead> files = PMUKIT_TRY(files_for(input));
  const std::string name = fs::path(input).filename();
  const std::string store = perfdata::archived_store(name);
  Staging staging;
  PMUKIT_TRY(staging.make());
  PMUKIT_TRY(staging.link(name, input));
  std::size_t packed = 0;
  for (const profile::FileRead& file : files) {
    if (file.build_id.empty() && (file.name == "elf" || file.name == "debug" || file.name == "kallsyms")) {
      cli::say(format("{} has no build id, and is left out; copy it, and give `report` --symfs", file.path));
      continue;
    }
    const std::string folder =
        file.build_id.empty() ? store : perfdata::folder_in_store(store, file.build_id);
    PMUKIT_TRY(staging.add(format("{}/{}", folder, file.name), file.path));
    ++packed;
  }

  std::vector<std::string> tar = {"tar", "-chzf", "-", "-C", staging.folder(), "--", name};
  if (packed != 0) tar.push_back(store);
  launch::Launcher launcher;
  launch::Child child = PMUKIT_TRY(launcher.prepare(tar, {.output = output.fd()}));
  PMUKIT_TRY(child.release());
  if (const int status = launcher.finish(child).status; status != 0)
    return fail(ErrorKind::system, format("tar gave the status {}", status), "see its message above",
                output.name());
  PMUKIT_TRY(output.commit());
  cli::say(
      format("wrote {} and {} files that it needs to {}; unpack it with `tar xf`, and run `pmukit report -i "
             "{}` there",
             name, packed, output.name(), name));
  return 0;
}

}  // namespace

extern const cli::Command archive_helper = {.name = "archive", .run = run_archive};

}  // namespace pmukit::commands
