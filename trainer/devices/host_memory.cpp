#include "trainer/devices/host_memory.h"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "support/files.h"

namespace tarjuma {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

int64_t free_on_node() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (int64_t kilobytes = 0; word == "MemAvailable:" && info >> kilobytes)
      return kilobytes * 1024;
  }
  return kUnlimited;
}

// SLURM and containers set these, on the process's group or on any above it.
int64_t control_group_limit() {
  int64_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && !line.contains(":memory:")) continue;
    fs::path group = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const fs::path& part : fs::path(line.substr(line.find(":/") + 1))) {
      group /= part.relative_path();
      std::ifstream file(group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (int64_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace

int64_t available_host_memory() { return std::min(free_on_node(), control_group_limit()); }

void keep_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);  // What preparing data has left is in other sizes, and other threads' arenas.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
#endif
}

}  // namespace tarjuma
