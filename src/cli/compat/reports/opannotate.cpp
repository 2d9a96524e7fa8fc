// OProfile's `opannotate`: source files or instructions, with the samples in the margin.
#include <algorithm>
#include <filesystem>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/oprofile_session.hpp"
#include "profile/annotate/annotation.hpp"
#include "profile/annotate/sources.hpp"

namespace pmukit::commands {
namespace {

using profile::AnnotatedInstruction;
using profile::SampledFunction;

constexpr std::string_view kFileTotalWords = "Total samples for file";

/// A line of source stays as it is, tabs too, but for what could drive a terminal.
std::string printable_source(std::string_view line) {
  std::string text;
  for (std::size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    text += utf8::printable(line.substr(0, tab)) + '\t';
    line.remove_prefix(tab + 1);
  }
  return text + utf8::printable(line);
}

/// Replaces only an earlier annotation.
Result<void> write_annotated_file(const std::string& folder, const std::string& source,
                                  std::string_view text) {
  namespace fs = std::filesystem;
  const fs::path path = fs::path(folder) / fs::path('/' + source).lexically_normal().relative_path();
  if (exists(path) &&
      read_text_file(path).value_or("").find(format(" * {} : ", kFileTotalWords)) == std::string::npos)
    return fail(ErrorKind::usage, "it exists, and is not opannotate's", "give another --output-dir", path);
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  return error ? fail_errno(error.value(), "make", path.parent_path().string()) : replace_file(path, text);
}

class Opannotate {
 public:
  Opannotate(const CommandLine& line, const OprofileSession& session) : line_(line), session_(session) {}

  Result<void> run() {
    for (const std::string& path : session_.flags.inputs) PMUKIT_TRY(read(path));
    std::ranges::stable_sort(functions_, std::greater(),
                             [](const SampledFunction& each) { return each.weight.samples; });
    if (functions_.empty())
      return fail(ErrorKind::bad_input, "no sample is in a function whose instructions can be read",
                  "see `opreport -l`");
    profile::Sources sources(session_.flags.stream.sources.root, streams_.back()->recording().written_at());
    return line_.has("--assembly") ? print_assembly(sources) : print_sources(sources);
  }

 private:
  struct File {
    const profile::SourceFile* source = nullptr;
    std::uint64_t samples = 0;
    std::map<std::uint64_t, std::uint64_t> by_line;
    std::map<std::uint64_t, std::string> totals;  // Of the functions that start on each line.
  };

  Result<void> read(const std::string& path) {
    profile::SampleStream& stream = *streams_.emplace_back(PMUKIT_TRY(session_.flags.open(path, frames_)));
    std::vector<std::string> names;
    for (const perfdata::EventType& event : stream.events()) {
      if (!event.is_tracker() && session_.admits(profile::Event{event, {.samples = 1}}))
        names.push_back(event.name);
    }
    if (event_.name.empty() && !names.empty()) event_.name = names[0];
    if (std::ranges::count(names, event_.name) == 0) return {};
    if (names.size() > 1)
      session_.flags.say(format("only {} is shown; choose another with event:NAME", event_.name));
    event_.attr = std::ranges::find(stream.events(), event_.name, &perfdata::EventType::name)->attr;
    profile::SampledFunctions found = PMUKIT_TRY(find_sampled_functions(stream, frames_, event_.name, {}));
    session_.flags.say(stream.notes());
    event_.total += found.total;
    for (SampledFunction& function : found.functions) {
      const std::string& image = function.binary->path;
      if (!session_.admits(image, image, function.name)) continue;
      total_ += function.weight.samples;
      if (function.binary->elf) add_function(std::move(function));
    }
    return {};
  }

  /// An appended recording has the same functions again.
  void add_function(SampledFunction function) {
    const auto [known, is_new] =
        known_.try_emplace({function.binary->path + function.binary->elf->build_id(), function.symbol->start},
                           functions_.size());
    if (is_new) return functions_.push_back(std::move(function));
    SampledFunction& sum = functions_[known->second];
    sum.weight += function.weight;
    for (const auto& [address, weight] : function.hits) sum.hits[address] += weight;
  }

  [[nodiscard]] bool is_under_threshold(std::uint64_t samples) const {
    return 100 * static_cast<double>(samples) < session_.threshold * static_cast<double>(total_);
  }
  [[nodiscard]] std::string figures(std::uint64_t samples) const {
    return format("{:6} {}", samples, oprofile_percent(samples, total_));
  }
  [[nodiscard]] std::string margin(std::uint64_t samples) const {
    return format("{:14} :", samples == 0 ? "" : figures(samples));
  }
  [[nodiscard]] std::string function_total(const SampledFunction& function) const {
    return format(" /* {} total: {} */", utf8::printable(function.name), figures(function.weight.samples));
  }

  [[nodiscard]] std::string introduction() const {
    std::vector<std::string> words;
    for (const compat::GivenFlag& flag : line_.given)
      words.push_back(flag.value ? flag.name + '=' + *flag.value : flag.name);
    words.insert(words.end(), line_.operands.begin(), line_.operands.end());
    return format("/* \n * Command line: opannotate {}\n * \n * {}\n */\n", utf8::printable(join(words, " ")),
                  join(describe_session(*streams_.back(), {&event_, 1}), "\n * "));
  }

  const profile::SourceFile& source_of(profile::Sources& sources, const SampledFunction& function,
                                       const AnnotatedInstruction& instruction) const {
    return sources.file(instruction.file, *function.binary, instruction.address);
  }

  Result<void> print_assembly(profile::Sources& sources) const {
    std::string text = introduction();
    for (const SampledFunction& function : functions_) {
      if (is_under_threshold(function.weight.samples)) break;
      append(text, "{}\n{:016x} <{}>:{}\n", margin(0), function.symbol->start, utf8::printable(function.name),
             function_total(function));
      std::pair<std::string, std::uint64_t> last;
      for (const AnnotatedInstruction& each :
           PMUKIT_TRY(annotate(function, session_.flags.stream.naming.demangle))) {
        if (line_.has("--source") && !each.file.empty() &&
            std::exchange(last, {each.file, each.line}) != last) {
          const std::vector<std::string_view>& lines = source_of(sources, function, each).lines;
          if (each.line - 1 < lines.size())
            append(text, "{}{}\n", margin(0), printable_source(lines[each.line - 1]));
        }
        append(text, "{}{:8x}:\t{}\n", margin(each.weight.samples), each.address, utf8::printable(each.text));
      }
    }
    return cli::print(text);
  }

  Result<std::vector<File>> count_lines(profile::Sources& sources) const {
    std::map<std::string, File> by_path;
    for (const SampledFunction& function : functions_) {
      for (const AnnotatedInstruction& each : PMUKIT_TRY(annotate(function, false))) {
        if (each.file.empty()) continue;
        const profile::SourceFile& source = source_of(sources, function, each);
        File& file = by_path[source.path];
        file.source = &source;
        file.samples += each.weight.samples;
        file.by_line[each.line] += each.weight.samples;
        if (each.address == function.symbol->start) file.totals[each.line] += function_total(function);
      }
    }
    const std::vector<std::string> included = line_.list("--include-file");
    std::vector<File> files;
    for (auto& [path, file] : by_path) {
      if (file.samples != 0 && !is_under_threshold(file.samples) &&
          (included.empty() || matches_any(included, path)) &&
          !matches_any(line_.list("--exclude-file"), path)) {
        files.push_back(std::move(file));
      }
    }
    std::ranges::stable_sort(files, std::greater(), &File::samples);
    return files;
  }

  [[nodiscard]] std::string annotate_lines(File& file) const {
    std::string text;
    const std::vector<std::string_view>& lines = file.source->lines;
    for (std::size_t i = 0; i < lines.size(); ++i)
      append(text, "{}{}{}\n", margin(file.by_line[i + 1]), printable_source(lines[i]), file.totals[i + 1]);
    if (!lines.empty()) return text;
    session_.flags.say(
        format("{} {}, so only its functions are shown", file.source->path,
               file.source->has_changed ? "has changed since the recording" : "can't be read"));
    for (const auto& [line, totals] : file.totals) text += totals + '\n';
    return text;
  }

  Result<void> print_sources(profile::Sources& sources) const {
    std::vector<File> files = PMUKIT_TRY(count_lines(sources));
    if (files.empty())
      return fail(ErrorKind::bad_input, "no sample has a line of source to show",
                  "build with -g, or give --assembly");
    const std::optional<std::string> folder = line_.value("--output-dir");
    std::string text = introduction();
    for (File& file : files) {
      const std::string totals = format("/* \n * {} : \"{}\"\n * \n * {}\n */\n\n\n", kFileTotalWords,
                                        utf8::printable(file.source->path), figures(file.samples));
      // In a file of its own, each line keeps its number.
      if (folder)
        PMUKIT_TRY(write_annotated_file(*folder, file.source->path,
                                        annotate_lines(file).append(totals).append(text)));
      if (!folder) text += totals + annotate_lines(file);
    }
    return folder ? Result<void>() : cli::print(text);
  }

  const CommandLine& line_;
  const OprofileSession& session_;
  profile::Frames frames_;
  std::vector<std::unique_ptr<profile::SampleStream>> streams_;
  profile::Event event_;
  std::vector<SampledFunction> functions_;
  std::map<std::pair<std::string, std::uint64_t>, std::size_t> known_;
  std::uint64_t total_ = 0;
};

}  // namespace

Result<int> run_opannotate(CommandLine& line) {
  if (!line.has("--source") && !line.has("--assembly"))
    return fail(ErrorKind::usage, "opannotate has nothing to show", "give --source, --assembly or both");
  if (line.has("--assembly") &&
      (line.has("--output-dir") || line.has("--include-file") || line.has("--exclude-file")))
    return fail(ErrorKind::usage, "--assembly doesn't go with the flags that name files",
                "use --source alone");
  const OprofileSession session = PMUKIT_TRY(OprofileSession::open(line));
  PMUKIT_TRY(Opannotate(line, session).run());
  return 0;
}

}  // namespace pmukit::commands
