#pragma once

#include "trainer/kernels/cuda/launch.h"

// From a kernel to the compiled form that suits its data.
namespace tarjuma::gpu {

template <typename Work, typename Pack>
struct InPacks : Work {
  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& group) const {
    Work::template run<Pack>(task, group);
  }
};

template <typename Tile>
void launch_in_tiles(const Attend& work, const auto& launch) {
  using enum AttentionPass;
  if (work.pass == forward) launch(AttendInTiles<Tile, forward>{work});
  if (work.pass == queries_backward) launch(AttendInTiles<Tile, queries_backward>{work});
  if (work.pass == keys_backward) launch(AttendInTiles<Tile, keys_backward>{work});
}

template <template <typename, int> typename Tile, typename Element, typename Work>
void specialise_by_width(const Work& work, const auto& launch) {
  const int width = work.format().width;
  if constexpr (std::is_same_v<Work, Attend>) {
    if (width == 32) launch_in_tiles<Tile<Element, 32>>(work, launch);
    if (width == 64) launch_in_tiles<Tile<Element, 64>>(work, launch);
    if (width == 128) launch_in_tiles<Tile<Element, 128>>(work, launch);
    if (width == 256) launch_in_tiles<Tile<Element, 256>>(work, launch);
  } else if (has_whole_packs(width)) {
    launch(InPacks<Work, Pack<Element, kWholePack>>{work});
  } else {
    launch(InPacks<Work, Pack<Element, 1>>{work});
  }
}

template <template <typename Element, int Size> typename Tile, typename Work>
void specialise(const Work& work, const auto& launch) {
  if constexpr (!requires { work.format(); }) {
    launch(work);
  } else if (work.format().is_bfloat16) {
    specialise_by_width<Tile, Bfloat16>(work, launch);
  } else {
    specialise_by_width<Tile, float>(work, launch);
  }
}

}  // namespace tarjuma::gpu
