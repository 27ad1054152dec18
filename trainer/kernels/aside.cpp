#include "trainer/kernels/aside.h"

#include <c10/util/ScopeExit.h>

#include <array>
#include <utility>

namespace tarjuma {
namespace {

// A stream has one piece of work at a time, which bounds the tensors that are held for them.
class Asides {
 public:
  explicit Asides(SideStreams& streams) : streams_(streams) {}

  void start(const void* gradient, std::function<void()> work) {
    for (int stream = 0; stream < SideStreams::kCount; ++stream) {
      if (stream == next_ || running_[stream].gradient == gradient) finish(stream);
    }
    running_[next_] = {gradient, std::move(work)};
    streams_.start(next_, running_[next_].work);
    next_ = (next_ + 1) % SideStreams::kCount;
  }

  void finish_all() {
    for (int stream = 0; stream < SideStreams::kCount; ++stream) finish(stream);
  }

 private:
  struct Running {
    const void* gradient = nullptr;
    std::function<void()> work;
  };

  void finish(int stream) {
    if (running_[stream].work) streams_.wait_for(stream);
    running_[stream] = {};
  }

  SideStreams& streams_;
  std::array<Running, SideStreams::kCount> running_;
  int next_ = 0;
};

Asides* current = nullptr;

}  // namespace

void aside(const Tensor& gradient, std::function<void()> work) {
  if (current == nullptr) {
    work();
  } else {
    current->start(gradient.data_ptr(), std::move(work));
  }
}

void finish_asides() {
  if (current != nullptr) current->finish_all();
}

void with_side_streams(SideStreams& streams, const std::function<void()>& work) {
  Asides asides(streams);
  current = &asides;
  const auto finish = c10::make_scope_exit([] { std::exchange(current, nullptr)->finish_all(); });
  work();
}

}  // namespace tarjuma
