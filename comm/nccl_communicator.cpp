#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <nccl.h>

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "comm/communicator.h"
#include "comm/device_watchdog.h"
#include "support/error.h"

namespace tarjuma {
namespace {

// Long enough for another rank to start up, or to finish many micro-batches.
constexpr double kDeadlineSeconds = 600;

// Tensors go through NCCL, on a stream of their own. All else goes through the host's communicator.
class NcclCommunicator final : public Communicator {
 public:
  explicit NcclCommunicator(Communicator& host)
      : host_(host), stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/true)) {
    ncclUniqueId id{};
    if (host.is_first()) settle(ncclGetUniqueId(&id));
    std::ranges::copy(host.broadcast({id.internal, sizeof id.internal}), id.internal);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;  // Only then may it be aborted safely.
    settle(ncclCommInitRankConfig(&nccl_, host.size(), id, host.rank(), &config));
    watchdog_ = std::make_unique<DeviceWatchdog>(
        DeviceWatchdog::Library{[this] { return describe(state()); },
                                [this] { ncclCommAbort(std::exchange(nccl_, nullptr)); }},
        kDeadlineSeconds);
  }

  ~NcclCommunicator() override {
    watchdog_.reset();
    // After an error the job is about to be aborted, and the other ranks would not join in.
    if (nccl_ == nullptr || std::uncaught_exceptions() > 0) return;
    const bool is_quiet = wait_for(ncclCommFinalize(nccl_)) == ncclSuccess;
    (is_quiet ? ncclCommDestroy : ncclCommAbort)(nccl_);
  }

  int rank() const override { return host_.rank(); }
  int size() const override { return host_.size(); }
  int local_rank() const override { return host_.local_rank(); }
  int local_size() const override { return host_.local_size(); }

  void start_sum(const at::Tensor& tensor) override {
    c10::Event computed(at::kCUDA);
    computed.record(c10::cuda::getCurrentCUDAStream());
    computed.block(stream_);
    void* values = tensor.data_ptr();
    const ncclDataType_t type = tensor.scalar_type() == at::kBFloat16 ? ncclBfloat16 : ncclFloat;
    watchdog_->guard([&] {
      settle(ncclAllReduce(values, values, tensor.numel(), type, ncclSum, nccl_, stream_.stream()));
    });
  }

  void poll() override {
    watchdog_->guard([] {});
  }

  // The compute stream waits, and the host does not.
  void finish_sums() override {
    const auto summed = std::make_shared<c10::Event>(at::kCUDA);
    summed->record(stream_);
    summed->block(c10::cuda::getCurrentCUDAStream());
    watchdog_->watch([summed, device = stream_.device_index()] {
      c10::cuda::set_device(device);  // Or the watchdog's thread would make a context on GPU 0.
      return summed->query();
    });
  }

  void sum(std::span<double> values) override { host_.sum(values); }
  std::string broadcast(std::string text) override { return host_.broadcast(std::move(text)); }
  std::vector<std::string> gather(const std::string& text) override { return host_.gather(text); }
  std::vector<char> gather_on_node(std::span<const char> values) override {
    return host_.gather_on_node(values);
  }
  void abort(int exit_code) override {
    host_.abort(exit_code);
    std::terminate();
  }

 private:
  ncclResult_t state() const {
    ncclResult_t state = ncclSuccess;
    const ncclResult_t asking = ncclCommGetAsyncError(nccl_, &state);
    return asking == ncclSuccess ? state : asking;
  }

  // A non-blocking call has put its work on the stream only once the state is no longer in
  // progress.
  ncclResult_t wait_for(ncclResult_t result) const {
    for (const Stopwatch waited; result == ncclInProgress && waited.seconds() < kDeadlineSeconds;) {
      std::this_thread::yield();
      result = state();
    }
    return result;
  }

  std::string describe(ncclResult_t result) const {
    if (result == ncclSuccess || result == ncclInProgress) return "";
    return fmt::format("NCCL: {}: {}", ncclGetErrorString(result), ncclGetLastError(nccl_));
  }

  void settle(ncclResult_t result) const {
    result = wait_for(result);
    if (result == ncclSuccess) return;
    throw Error(
        "{}. Under SLURM, ask for GPUs by node rather than by task, so that ranks see each "
        "other's. NCCL_DEBUG=INFO tells more",
        result == ncclInProgress ? "NCCL: the other ranks did not answer" : describe(result));
  }

  Communicator& host_;
  c10::cuda::CUDAStream stream_;
  ncclComm_t nccl_ = nullptr;
  std::unique_ptr<DeviceWatchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Communicator> nccl_ranks(Communicator& host) {
  return std::make_unique<NcclCommunicator>(host);
}

}  // namespace tarjuma
