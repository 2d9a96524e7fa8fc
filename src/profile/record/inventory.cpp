#include "profile/record/inventory.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.hpp"
#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "events/machine/tasks.hpp"
#include "profile/perfdata/build_id.hpp"

namespace pmukit::sample {
namespace {

std::string read_build_id(const std::string& path, std::uint64_t inode) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != inode) return {};
  const Result<Mapping> file = Mapping::of_file(path);
  if (!file) return {};
  return perfdata::build_id_in_image(
      {reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size()});
}

}  // namespace

const std::string& Inventory::build_id_of(std::uint64_t device, std::uint64_t inode,
                                          std::initializer_list<std::string> paths) {
  std::string& id = by_inode_[{device, inode}];
  for (const std::string& path : paths) {
    if (id.empty() && inode != 0) id = read_build_id(path, inode);
  }
  return id;
}

void Inventory::describe_kernel_part(perfdata::MapRecord map, std::string_view name, std::string_view notes) {
  const std::string id = perfdata::build_id_in_notes(notes);
  map.pid = perfdata::kKernelPid;
  map.build_id = id;
  map.protection = PROT_READ | PROT_EXEC;
  encoder_.map(map);
  if (!id.empty()) perfdata::put_build_id(of_kernel_, name, id, true);
}

std::string Inventory::describe_kernel() {
  const auto [symbol, start] = images::kernel_start();
  const std::vector<images::Module> modules = images::modules();
  // Its true end is far down /proc/kallsyms, and no reader needs it.
  std::uint64_t end = start == 0 ? 0 : UINT64_MAX;
  for (const images::Module& module : modules) {
    if (module.start > start) end = std::min(end, module.start);
  }
  describe_kernel_part({.start = start,
                        .size = end - start,
                        .offset = start,
                        .path = format("{}{}", perfdata::kKernelName, symbol)},
                       perfdata::kKernelName, images::kernel_notes());
  for (const images::Module& module : modules) {
    const std::string name = format("[{}]", module.name);
    describe_kernel_part({.start = module.start, .size = module.size, .path = name}, name,
                         images::kernel_notes(module.name));
  }
  return encoder_.take();
}

std::string Inventory::describe_process(int process) {
  const auto pid = static_cast<std::uint32_t>(process);
  for (const int thread : tasks::threads_of(process).value_or(std::vector<int>())) {
    encoder_.comm({pid, static_cast<std::uint32_t>(thread), tasks::name_of(thread)});
  }
  if (attr_.enable_on_exec != 0) return encoder_.take();
  for (const images::Region& region : images::regions_of(process).value_or(std::vector<images::Region>())) {
    const bool is_code = (region.protection & PROT_EXEC) != 0;
    if (!is_code && (attr_.mmap_data == 0 || region.inode == 0)) continue;
    perfdata::MapRecord map{pid,           pid,           region.start, region.end - region.start,
                            region.offset, region.device, region.inode};
    map.build_id =
        build_id_of(region.device, region.inode,
                    {images::mapped_file(process, region), images::as_seen_by(process, region.path)});
    map.protection = region.protection;
    map.flags = region.shared ? MAP_SHARED : MAP_PRIVATE;
    map.path = region.path.empty() ? std::string_view("//anon") : region.path;
    // Only a build id can tell whether what has taken a deleted file's place is the same.
    if (!map.build_id.empty() && map.path.ends_with(images::kDeleted))
      map.path.remove_suffix(images::kDeleted.size());
    encoder_.map(map);
    see(map);
  }
  return encoder_.take();
}

void Inventory::see(const perfdata::MapRecord& map) {
  if ((map.protection & PROT_EXEC) == 0 || by_path_.contains(map.path)) return;
  std::string id(map.build_id);
  // The vDSO stays without one: the kernel's vouches for it, and perf would look for it only in its cache.
  if (id.empty() && map.inode != 0) {
    id = build_id_of(map.device, map.inode,
                     {images::as_seen_by(static_cast<int>(map.pid), map.path), std::string(map.path)});
  }
  by_path_.emplace(map.path, std::move(id));
}

std::string Inventory::build_ids() const {
  std::string out = of_kernel_;
  for (const auto& [path, id] : by_path_) {
    if (!id.empty()) perfdata::put_build_id(out, path, id, false);
  }
  return out;
}

}  // namespace pmukit::sample
