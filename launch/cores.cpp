#include "launch/cores.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>

namespace tarjuma {
namespace {

Cpus affinity_of(pid_t process) {
  cpu_set_t mask{};
  sched_getaffinity(process, sizeof mask, &mask);
  Cpus cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  }
  return cpus;
}

// The CPUs of the nearest Open MPI launcher above this process, if there is one.
Cpus launcher_cpus() {
  const std::set<std::string> launchers{"mpirun", "mpiexec", "prterun",
                                        "prted",  "orterun", "orted"};
  for (pid_t process = getppid(); process > 0;) {
    std::ifstream status(fmt::format("/proc/{}/status", process));
    std::string word;
    status >> word >> word;
    if (launchers.contains(word)) return affinity_of(process);
    while (status >> word && word != "PPid:") {
    }
    if (!(status >> process)) break;
  }
  return {};
}

Cores group_by_core(const Cpus& cpus) {
  const auto topology = [](int cpu, const char* file) {
    std::ifstream text(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file));
    int value = 0;
    return text >> value ? value : cpu;
  };
  std::map<std::pair<int, int>, Cpus> cores;
  for (const int cpu : cpus) {
    cores[{topology(cpu, "physical_package_id"), topology(cpu, "thread_siblings_list")}].insert(
        cpu);
  }
  Cores ordered;
  for (const auto& [place, siblings] : cores) ordered.push_back(siblings);
  return ordered;
}

// A container may see every core, and be allowed the time of only a few.
int cpu_quota() {
  std::ifstream file("/sys/fs/cgroup/cpu.max");
  int64_t quota = 0;
  int64_t period = 0;
  return file >> quota >> period ? static_cast<int>((quota + period - 1) / period) : CPU_SETSIZE;
}

}  // namespace

Cores divide_cores(const Cores& pool, int local_rank, int local_ranks) {
  const int64_t count = std::ssize(pool);
  // The system shares too few cores more evenly than a fixed binding can.
  if (count < local_ranks) return pool;
  return {pool.begin() + count * local_rank / local_ranks,
          pool.begin() + count * (local_rank + 1) / local_ranks};
}

CorePlan::CorePlan(Communicator& communicator, int threads)
    : threads_(threads), local_ranks_(communicator.local_size()) {
  const Cpus own = affinity_of(0);
  std::vector<char> flags(CPU_SETSIZE);
  for (const int cpu : own) flags[cpu] = 1;
  flags = communicator.gather_on_node(flags);
  Cpus bound;
  size_t bindings = 0;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == 0) continue;
    bound.insert(static_cast<int>(i % CPU_SETSIZE));
    ++bindings;
  }
  Cpus pool = launcher_cpus();
  pool.insert_range(bound);
  node_ = group_by_core(pool);

  const bool are_apart = bindings == bound.size();
  const bool have_enough =
      pool == bound || (threads > 0 && threads * local_ranks_ <= std::ssize(bound));
  if (are_apart && have_enough) {
    node_ = group_by_core(bound);
    share_ = group_by_core(own);
  } else if (threads > 0) {
    share_ = node_;  // The user may be sharing the node with other jobs.
  } else {
    share_ = divide_cores(node_, communicator.local_rank(), local_ranks_);
  }
}

int CorePlan::bind_to_node() const { return bind(node_, 1); }

int CorePlan::bind_to_share() const { return bind(share_, local_ranks_); }

int CorePlan::bind(const Cores& cores, int sharers) const {
  cpu_set_t mask{};
  for (const Cpus& core : cores) {
    for (const int cpu : core) CPU_SET(cpu, &mask);
  }
  sched_setaffinity(0, sizeof mask, &mask);
  if (threads_ > 0) return threads_ * local_ranks_ / sharers;
  if (std::ssize(node_) < sharers) return 1;
  return std::clamp(cpu_quota() / sharers, 1, std::max(1, static_cast<int>(cores.size())));
}

}  // namespace tarjuma
