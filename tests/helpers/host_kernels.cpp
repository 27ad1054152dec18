#include "tests/helpers/host_kernels.h"

#include <algorithm>
#include <barrier>
#include <numeric>
#include <thread>
#include <vector>

#include "trainer/kernels/cuda/specialise.h"
#include "trainer/kernels/cuda/warp_tile.h"

namespace tarjuma::tests {
namespace {

struct Meeting {
  explicit Meeting(int lanes) : barrier(lanes), values(lanes) {}

  std::barrier<> barrier;
  std::vector<const void*> values;
};

struct Seat {
  int lane;
  Meeting* meeting;
};
thread_local Seat seat;

// Every lane's value.
template <typename Value>
std::vector<Value> gather(const Value& value) {
  Meeting& meeting = *seat.meeting;
  meeting.values[seat.lane] = &value;
  meeting.barrier.arrive_and_wait();
  std::vector<Value> all;
  for (const void* one : meeting.values) all.push_back(*static_cast<const Value*>(one));
  meeting.barrier.arrive_and_wait();
  return all;
}

struct HostGroup {
  int lane;
  int lanes;

  static float sum(float value) {
    const std::vector all = gather(value);
    return std::accumulate(all.begin(), all.end(), 0.0F);
  }
  static float max(float value) { return std::ranges::max(gather(value)); }
};

void run_in_lanes(const auto& work, int lanes) {
  Meeting meeting(lanes);
  std::vector<std::jthread> threads;
  for (int lane = 0; lane < lanes; ++lane) {
    threads.emplace_back([&, lane] {
      seat = {lane, &meeting};
      for (int64_t task = 0; task < work.tasks(); ++task) work.run(task, HostGroup{lane, lanes});
    });
  }
}

struct Alone {
  static constexpr int lanes = 1;
  static constexpr int lane = 0;
  static float sum(float value) { return value; }
};

template <typename Element, int Size>
using HostTile = gpu::RowTile<Element, Size, Alone>;

// In an [8, 8] matrix, lane 4 r + c / 2 holds row r, column c.
struct HostWarp {
  int lane = seat.lane;

  float exchange(float value, int distance) const { return gather(value)[lane ^ distance]; }
  static bool any(bool holds) { return HostGroup::max(holds ? 1 : 0) > 0; }

  // a is four such matrices, down and then across. b is two, each transposed.
  std::array<float, 4> multiply_add(std::array<uint32_t, 4> a, std::array<uint32_t, 2> b,
                                    std::array<float, 4> sums) const {
    const std::vector all = gather(std::pair{a, b});
    for (int i = 0; i < 4; ++i) {
      const int column = lane % 4 * 2 + i % 2;
      for (int k = 0; k < 16; ++k) {
        const uint32_t left = all[lane / 4 * 4 + k % 8 / 2].first[i / 2 + k / 8 * 2];
        const uint32_t right = all[column * 4 + k % 8 / 2].second[k / 8];
        sums[i] += gpu::from_pair(left, k % 2) * gpu::from_pair(right, k % 2);
      }
    }
    return sums;
  }

  uint32_t transpose(uint32_t pair) const {
    const std::vector all = gather(pair);
    const int column = lane / 4;
    const auto at = [&](int row) { return gpu::from_pair(all[4 * row + column / 2], column % 2); };
    return gpu::to_pair(at(lane % 4 * 2), at(lane % 4 * 2 + 1));
  }
};

}  // namespace

void launch_on_host(const gpu::Kernel& kernel) {
  const auto launch = [](const auto& work) { run_in_lanes(work, std::min(+work.kLanes, 3)); };
  std::visit([&](const auto& work) { gpu::specialise<HostTile>(work, launch); }, kernel);
}

void attend_in_warps_on_host(const gpu::Kernel& kernel) {
  const auto launch = [](const auto& work) { run_in_lanes(work, gpu::kWarp); };
  const auto& work = std::get<gpu::Attend>(kernel);
  if (work.format().width == 32) {
    gpu::launch_in_tiles<gpu::WarpTile<32, HostWarp>>(work, launch);
  } else {
    gpu::launch_in_tiles<gpu::WarpTile<64, HostWarp>>(work, launch);
  }
}

}  // namespace tarjuma::tests
