#pragma once

#include <functional>

#include "trainer/kernels/types.h"

// Nothing in a backward pass waits for a parameter's gradient, so a GPU can compute those beside
// the rest. A small model's kernels leave it room to.
namespace tarjuma {

// Streams of work beside a device's main one.
class SideStreams {
 public:
  static constexpr int kCount = 4;

  virtual ~SideStreams() = default;
  // Starts `work` there, after all that the main stream has been given.
  virtual void start(int stream, const std::function<void()>& work) = 0;
  // Whatever the main stream is given next comes after that stream's work.
  virtual void wait_for(int stream) = 0;
};

// Runs `work`, which adds to `gradient`, and holds the tensors that it reads. Outside
// `with_side_streams` it runs at once.
void aside(const Tensor& gradient, std::function<void()> work);
// Waits for all of it, and lets go of its tensors.
void finish_asides();

void with_side_streams(SideStreams& streams, const std::function<void()>& work);

}  // namespace tarjuma
