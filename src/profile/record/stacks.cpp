#include "profile/record/stacks.hpp"

#include "profile/perfdata/marks.hpp"

namespace pmukit::record {

bool is_unwound(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0 && attr.exclude_callchain_user == 0;
}

perfdata::EventType as_written(perfdata::EventType event) {
  if (!is_unwound(event.attr)) return event;
  event.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
  event.attr.sample_regs_user = event.attr.sample_stack_user = 0;
  event.attr.sample_max_stack = UINT16_MAX;  // A chain that is cut says so itself.
  return event;
}

void Stacks::append_user_part(std::uint32_t pid, std::uint32_t tid, const unwind::Registers& registers,
                              std::string_view stack) {
  const unwind::Architecture& architecture = *unwind::Architecture::native();
  const std::uint64_t counter = registers.get(architecture.program_counter()).value_or(0);
  Process* process = processes_.find(pid);
  // In the middle of an exec or an exit, the registers are those of a program that is gone.
  const bool in_kernel = !chain_.empty();
  if (in_kernel && stack.empty() && (process == nullptr || !process->at(counter).is_mapped)) return;

  unwind::End end = unwind::End::no_rule;
  frames_.clear();
  if (process != nullptr) {
    const std::function read_live = [tid](std::uint64_t address, std::size_t size) {
      return inspect::read_memory(static_cast<int>(tid), address, size);
    };
    end = menders_[tid].unwind(architecture, *process, registers, stack, {by_kernel_, round_, read_live},
                               frames_);
  }
  chain_.insert(chain_.end(), {PERF_CONTEXT_USER, counter});
  for (std::size_t i = 1; i < frames_.size(); ++i) chain_.push_back(frames_[i].address + 1);
  if (end == unwind::End::root) return;
  chain_.push_back(perfdata::kTruncatedFrame);
  ++truncated_;
  if (end == unwind::End::bad_rule) ++with_bad_rules_;
}

const Chain& Stacks::chain_of(const perf_event_attr& attr, const perfdata::Sample& sample) {
  chain_.clear();
  by_kernel_.clear();
  Chain* part = &chain_;
  for (std::size_t i = 0; i < sample.chain.size(); ++i) {
    if (sample.chain[i] == PERF_CONTEXT_USER) {
      part = &by_kernel_;
    } else {
      part->push_back(sample.chain[i]);
    }
  }
  if (by_kernel_.empty()) return chain_;  // A kernel thread, or a guest.
  if (sample.register_abi == PERF_SAMPLE_REGS_ABI_64) {
    append_user_part(sample.pid, sample.tid,
                     unwind::Architecture::native()->registers_of(attr.sample_regs_user, sample.registers),
                     sample.stack);
    return chain_;
  }
  // A 32-bit program has only the kernel's walk of its frame pointers, which can't tell where it ends.
  chain_.push_back(PERF_CONTEXT_USER);
  Process* process = processes_.find(sample.pid);
  for (const std::uint64_t address : by_kernel_) {
    if (process != nullptr && process->at(address).is_mapped) chain_.push_back(address);
  }
  chain_.push_back(perfdata::kTruncatedFrame);
  ++truncated_;
  return chain_;
}

const Chain& Stacks::chain_of(std::uint32_t pid, std::uint32_t tid, const inspect::KernelEntry& entry,
                              std::string_view stack) {
  const unwind::Architecture* architecture = unwind::Architecture::native();
  if (architecture == nullptr)
    return chain_ = {PERF_CONTEXT_USER, entry.program_counter, perfdata::kTruncatedFrame};
  chain_.clear();
  by_kernel_.clear();
  unwind::Registers registers;
  registers.set(architecture->stack_pointer, entry.stack_pointer);
  registers.set(architecture->program_counter(), entry.program_counter);
  append_user_part(pid, tid, registers, stack);
  return chain_;
}

void Stacks::put_rewritten(std::string& out, const perfdata::Record& record, const perfdata::Sample& sample,
                           const Chain& chain) {
  // The fields are: ... LENGTH CHAIN ... ABI REGISTERS SIZE [STACK USED] ...
  const std::string_view old_chain = sample.chain.bytes();
  const char* size_field = sample.stack.data() - 8;
  const std::uint64_t size = perfdata::Cursor({size_field, 8}).u64();
  const std::string_view before(record.body.data(), old_chain.data() - 8);
  const std::string_view between(old_chain.data() + old_chain.size(),
                                 size_field - sample.registers.bytes().size() - 8);
  const std::string_view after(sample.stack.data() + (size != 0 ? size + 8 : 0),
                               record.body.data() + record.body.size());

  const std::size_t others = sizeof(perf_event_header) + before.size() + 8 + between.size() + after.size();
  const std::size_t length = std::min(chain.size(), (UINT16_MAX - others) / 8);
  perfdata::put(out,
                perf_event_header{record.type, record.misc, static_cast<std::uint16_t>(others + length * 8)});
  out += before;
  perfdata::put(out, std::uint64_t{length});
  out.append(reinterpret_cast<const char*>(chain.data()), length * 8);
  if (length < chain.size()) std::memcpy(&out[out.size() - 8], &perfdata::kTruncatedFrame, 8);
  out.append(between).append(after);
}

}  // namespace pmukit::record
