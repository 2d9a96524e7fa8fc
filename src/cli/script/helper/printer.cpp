#include "cli/script/helper/printer.hpp"

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "cli/shared/output.hpp"
#include "profile/stream/data_source.hpp"

namespace pmukit::commands {
namespace {

using profile::Sample;

std::string_view branch_type_name(std::uint64_t flags) {
  constexpr std::array<std::string_view, 16> kTypes = {
      "",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
      "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", ""};
  return kTypes[flags >> 20 & 0xf];
}

std::string long_name(const profile::Binary& binary) {
  return utf8::printable(binary.long_name.empty() ? binary.path : binary.long_name);
}

/// perf shows a frame of a binary by its offset in the file.
std::uint64_t shown_address(const profile::StackEntry& entry) {
  const profile::Binary& binary = *entry.code.location->binary;
  if (binary.elf) return binary.elf->offset_of(entry.code.location->address);
  return binary.path.starts_with('/') ? entry.code.location->address : entry.address;
}

}  // namespace

SamplePrinter::SamplePrinter(profile::SampleStream& stream, const profile::Frames& frames,
                             std::vector<Fields> fields, ScriptStyle style)
    : stream_(stream), frames_(frames), style_(style), tracepoints_(stream) {
  std::size_t width = 0;
  for (const perfdata::EventType& event : stream.events())
    width = std::max(width, event.is_tracker() ? 0 : event.name.size());
  for (const perfdata::EventType& event : stream.events()) {
    const Fields own = fields[layouts_.size()];
    const bool has_stacks =
        event.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || event.has_lbr_calls();
    layouts_.push_back(
        {own, has_stacks && !style.hides_stacks, format("{:>{}}: ", utf8::printable(event.name), width)});
  }
}

void SamplePrinter::print_start(const Sample& sample, const Layout& layout, std::string& out) const {
  const Fields fields = layout.fields;
  const auto pid = static_cast<std::int32_t>(sample.pid);
  const auto tid = static_cast<std::int32_t>(sample.tid);
  if (fields.has(Field::comm)) {
    append(out, "{:>{}} ", utf8::printable(frames_.names[sample.comm]),
           layout.has_stacks && fields.has(Field::ip) ? 1 : 16);
  }
  if (fields.has(Field::pid) && fields.has(Field::tid)) {
    append(out, "{:5}/{:<5} ", pid, tid);
  } else if (fields.has(Field::pid) || fields.has(Field::tid)) {
    append(out, "{:5} ", fields.has(Field::pid) ? pid : tid);
  }
  if (fields.has(Field::cpu)) append(out, "[{:03}] ", static_cast<std::int32_t>(sample.cpu));
  if (fields.has(Field::time)) {
    const std::uint64_t fraction = sample.time % 1'000'000'000;
    append(out, "{:5}.{:0{}}: ", sample.time / 1'000'000'000, style_.nanoseconds ? fraction : fraction / 1000,
           style_.nanoseconds ? 9 : 6);
  }
}

void SamplePrinter::print_access(const Sample& sample, Fields fields, std::string& out) const {
  if (fields.has(Field::addr)) append(out, "{:16x}", sample.address);
  if (fields.has(Field::data_src)) {
    const profile::DataSource source{sample.data_source};
    append(out, "{:16x} |OP {}|LVL {}|SNP {}|TLB {}|LCK {}", source.bits, source.operation(), source.level(),
           source.snoop(), source.tlb(), source.locked());
  }
  if (fields.has(Field::weight)) append(out, "{:16}", sample.weight);
}

/// `past` is added to the offset.
void SamplePrinter::print_frame(const profile::Location& location, std::size_t frame, std::uint64_t past,
                                Fields fields, std::string& out) const {
  const profile::FrameId id = location.frames[frame];
  if (fields.has(Field::sym)) {
    cli::append_printable(out += ' ', frames_.symbol(id));
    if (fields.has(Field::symoff) && location.symbol != nullptr)
      append(out, "+{:#x}", location.address + past - location.symbol->start);
  }
  if (frames_[id].inlined) {
    out += " (inlined)";
  } else if (fields.has(Field::dso)) {
    append(out, " ({})", long_name(*location.binary));
  }
}

std::string SamplePrinter::stack_lines(const profile::StackEntry& entry, Fields fields) const {
  const std::uint64_t past = entry.from_return_address ? 1 : 0;
  const profile::Location& location = *entry.code.location;
  std::string text;
  for (std::size_t frame = 0; frame < location.frames.size(); ++frame) {
    append(text, "\t{:16x}", shown_address(entry) + past);
    print_frame(location, frame, past, fields, text);
    if (fields.has(Field::srcline))
      cli::append_printable(text += "\n  ", frames_.source(location.frames[frame]));
    text += '\n';
  }
  return text;
}

void SamplePrinter::print_stack(Layout& layout, std::string& out) {
  out += '\n';
  const std::span<const profile::StackEntry> stack = stream_.stack();
  for (const profile::StackEntry& entry : stack.first(std::min(stack.size(), style_.most_frames))) {
    // Code of no binary is one location, whatever its address.
    if (entry.code.location->symbol == nullptr && !entry.code.location->binary->elf) {
      out += stack_lines(entry, layout.fields);
      continue;
    }
    std::string& lines = layout.lines[entry.code.location][entry.from_return_address ? 1 : 0];
    if (lines.empty()) lines = stack_lines(entry, layout.fields);
    out += lines;
  }
}

void SamplePrinter::print_branches(const Sample& sample, Fields fields, bool by_symbol, std::string& out) {
  const auto print_end = [&](std::uint64_t address) {
    if (!by_symbol) append(out, "{:#x}", address);
    if (!by_symbol && !fields.has(Field::dso)) return;
    const profile::Location& location = stream_.locate_code(address);
    if (by_symbol) cli::append_printable(out, frames_.symbol(location.frames.back()));
    if (by_symbol && location.symbol != nullptr)
      append(out, "+{:#x}", location.address - location.symbol->start);
    if (fields.has(Field::dso)) append(out, "({})", long_name(*location.binary));
  };
  for (std::size_t i = 0; i < sample.branches.size(); ++i) {
    const perfdata::BranchStack::Entry branch = sample.branches[i];
    out += ' ';
    print_end(branch.from);
    out += '/';
    print_end(branch.to);
    append(out, "/{}/{}/{}/{}/{} ",
           branch.mispredicted() ? 'M'
           : branch.predicted()  ? 'P'
                                 : '-',
           (branch.flags & 4) != 0 ? 'X' : '-', (branch.flags & 8) != 0 ? 'A' : '-', branch.cycles(),
           branch_type_name(branch.flags));
  }
}

void SamplePrinter::print(const Sample& sample, std::string& out) {
  Layout& layout = layouts_[static_cast<std::size_t>(sample.event - stream_.events().data())];
  const Fields fields = layout.fields;
  print_start(sample, layout, out);
  if (sample.kind != Sample::Kind::sample) {
    append(out, "PERF_RECORD_SWITCH {}\n",
           sample.kind == Sample::Kind::switch_in   ? "IN"
           : sample.kind == Sample::Kind::preempted ? "OUT preempt"
                                                    : "OUT");
    return;
  }
  if (fields.has(Field::period)) append(out, "{:10} ", sample.period);
  if (fields.has(Field::event)) out += layout.name;
  if (fields.has(Field::trace)) cli::append_printable(out, tracepoints_.text_of(sample));
  print_access(sample, fields, out);
  if (fields.has(Field::ip) && layout.has_stacks) {
    print_stack(layout, out);
  } else if (fields.has(Field::ip)) {
    // One line has room for one name, which is that of the symbol, as in perf.
    const profile::Location& location = stream_.location();
    append(out, " {:16x}", sample.ip);
    print_frame(location, location.frames.size() - 1, 0, fields, out);
    if (fields.has(Field::srcline)) cli::append_printable(out += "\n  ", frames_.source(location.frames[0]));
  }
  if (fields.has(Field::brstack) || fields.has(Field::brstacksym))
    print_branches(sample, fields, !fields.has(Field::brstack), out);
  if (fields.has(Field::phys_addr)) append(out, "{:16x}", sample.physical_address);
  out += '\n';
}

}  // namespace pmukit::commands
