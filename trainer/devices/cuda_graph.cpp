#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>

#include <vector>

#include "trainer/devices/gpus.h"
#include "trainer/kernels/aside.h"

namespace tarjuma {
namespace {

using c10::cuda::CUDAStream;

// In a capture, these become the graph's branches.
class CudaSideStreams final : public SideStreams {
 public:
  CudaSideStreams() {
    for (int i = 0; i < kCount; ++i) streams_.push_back(c10::cuda::getStreamFromPool());
  }

  void start(int stream, const std::function<void()>& work) override {
    order(c10::cuda::getCurrentCUDAStream(), streams_[stream]);
    const c10::cuda::CUDAStreamGuard guard(streams_[stream]);
    work();
  }
  void wait_for(int stream) override { order(streams_[stream], c10::cuda::getCurrentCUDAStream()); }

 private:
  static void order(CUDAStream first, CUDAStream second) {
    c10::Event done(at::kCUDA);
    done.record(first);
    done.block(second);
  }

  std::vector<CUDAStream> streams_;
};

class CudaGraph final : public Graph {
 public:
  CudaGraph(const std::function<void()>& work, CudaGraph* sibling) {
    static CudaSideStreams streams;  // Always the same, since cuBLAS keeps work space for each.
    // A graph has a memory pool of its own, and nothing can be freed for it during capture.
    c10::cuda::device_synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    // Thread-local, since NCCL's watchdog queries events meanwhile.
    graph_.capture_begin(sibling != nullptr ? sibling->graph_.pool() : c10::cuda::MempoolId_t{0, 0},
                         cudaStreamCaptureModeThreadLocal);
    try {
      with_side_streams(streams, work);
    } catch (...) {
      graph_.capture_end();  // Otherwise the stream could never be used again.
      throw;
    }
    graph_.capture_end();
  }

  void replay() override { graph_.replay(); }

 private:
  at::cuda::CUDAGraph graph_;
};

}  // namespace

std::unique_ptr<Graph> capture_on_gpu(const std::function<void()>& work, Graph* sibling) {
  return std::make_unique<CudaGraph>(work, static_cast<CudaGraph*>(sibling));
}

}  // namespace tarjuma
