#pragma once

#include <set>
#include <vector>

#include "comm/communicator.h"

namespace tarjuma {

using Cpus = std::set<int>;
// The logical CPUs of each physical core, with the cores of one socket together.
using Cores = std::vector<Cpus>;

// One rank's cores: an even part of `pool`, or all of it if there are more ranks than cores.
Cores divide_cores(const Cores& pool, int local_rank, int local_ranks);

// Shares this node's cores between its ranks.
//
// mpirun binds each of one or two ranks to a single core by default, which would leave the others
// idle. So the ranks divide all the cores that the launcher itself may use. A binding is kept if it
// already gives each rank cores of its own, and either leaves none idle or has `threads` for each.
class CorePlan {
 public:
  // `threads` is the user's choice for each rank, or zero.
  CorePlan(Communicator& communicator, int threads);

  int on_node() const { return static_cast<int>(node_.size()); }
  // These bind the calling thread and those that it starts, and return how many threads to use.
  int bind_to_node() const;
  int bind_to_share() const;

 private:
  int bind(const Cores& cores, int sharers) const;

  int threads_;
  int local_ranks_;
  Cores node_;
  Cores share_;
};

}  // namespace tarjuma
