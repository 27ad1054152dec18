#include <ATen/core/Tensor.h>
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <numeric>

#include "comm/mpi_module.h"
#include "support/activity.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/ticker.h"

namespace tarjuma {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  sleep_seconds(1);  // The watchdog may be about to name the cause.
  throw ResumableError("MPI failed: {}. Another rank may have died; run the command again to go on",
                       text.data());
}

// `start` begins a non-blocking call. MPI's own wait spins, on cores that another rank may need.
void complete(const auto& start) {
  constexpr double kSpinSeconds = 0.05;
  const Waiting waiting;
  MPI_Request request = MPI_REQUEST_NULL;
  check(start(&request));
  const Stopwatch waited;
  for (int done = 0; check(MPI_Test(&request, &done, MPI_STATUS_IGNORE)), done == 0;) {
    if (waited.seconds() > kSpinSeconds) sleep_seconds(1e-3);
  }
}

// Open MPI aborts a rank whose TCP peer has gone, whatever the error handler. A delay lets the
// watchdog name the peer. MPI_T refuses to write this parameter, and the environment could not take
// it back for our own aborts.
void delay_aborts(int seconds) {
  if (void* delay = dlsym(RTLD_DEFAULT, "opal_abort_delay")) *static_cast<int*>(delay) = seconds;
}

void add_bfloat16(void* from, void* to, int* count, MPI_Datatype* /*type*/) {
  const auto* terms = static_cast<const c10::BFloat16*>(from);
  auto* sums = static_cast<c10::BFloat16*>(to);
  for (int i = 0, end = *count; i < end; ++i) sums[i] += terms[i];
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    // Autograd may run the backward pass, and so start sums, on a thread of its own.
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node_));
    check(MPI_Comm_rank(node_, &local_rank_));
    check(MPI_Comm_size(node_, &local_size_));
    check(MPI_Op_create(add_bfloat16, /*commute=*/1, &add_bfloat16_));
    delay_aborts(2);
  }

  ~MpiCommunicator() override {
    MPI_Op_free(&add_bfloat16_);
    MPI_Comm_free(&node_);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  void start_sum(const at::Tensor& tensor) override {
    const bool is_short = tensor.scalar_type() == at::kBFloat16;
    check(MPI_Iallreduce(MPI_IN_PLACE, tensor.data_ptr(), static_cast<int>(tensor.numel()),
                         is_short ? MPI_UINT16_T : MPI_FLOAT, is_short ? add_bfloat16_ : MPI_SUM,
                         MPI_COMM_WORLD, &sums_.emplace_back()));
  }

  void poll() override {
    int done = 0;
    check(MPI_Testall(static_cast<int>(sums_.size()), sums_.data(), &done, MPI_STATUSES_IGNORE));
    if (done != 0) sums_.clear();
  }

  void finish_sums() override {
    const Waiting waiting;
    for (MPI_Request& request : sums_) {
      check(MPI_Wait(&request, MPI_STATUS_IGNORE));
      beat();
    }
    sums_.clear();
  }

  void sum(std::span<double> values) override {
    complete([&](MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
                            MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, request);
    });
  }

  std::string broadcast(std::string text) override {
    auto length = static_cast<int>(text.size());
    complete([&](MPI_Request* request) {
      return MPI_Ibcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD, request);
    });
    text.resize(length);
    complete([&](MPI_Request* request) {
      return MPI_Ibcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD, request);
    });
    return text;
  }

  std::vector<std::string> gather(const std::string& text) override {
    const auto length = static_cast<int>(text.size());
    std::vector<int> lengths(size_);
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD,
                            request);
    });
    std::vector<int> starts(size_ + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    std::string joined(starts.back(), ' ');
    complete([&](MPI_Request* request) {
      return MPI_Iallgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                             starts.data(), MPI_CHAR, MPI_COMM_WORLD, request);
    });
    std::vector<std::string> texts;
    for (int rank = 0; rank < size_; ++rank)
      texts.push_back(joined.substr(starts[rank], lengths[rank]));
    return texts;
  }

  std::vector<char> gather_on_node(std::span<const char> values) override {
    std::vector<char> all(values.size() * local_size_);
    const auto count = static_cast<int>(values.size());
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(values.data(), count, MPI_CHAR, all.data(), count, MPI_CHAR, node_,
                            request);
    });
    return all;
  }

  void abort(int exit_code) override {
    delay_aborts(0);
    MPI_Abort(MPI_COMM_WORLD, exit_code);
    std::_Exit(exit_code);
  }

 private:
  MPI_Op add_bfloat16_ = MPI_OP_NULL;
  MPI_Comm node_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  std::vector<MPI_Request> sums_;
};

#ifdef OPEN_MPI
constexpr bool kNeedsPmix = OMPI_MAJOR_VERSION >= 5;
#else
constexpr bool kNeedsPmix = false;
#endif

std::unique_ptr<Communicator> join() { return std::make_unique<MpiCommunicator>(); }

}  // namespace

const MpiModule kTarjumaMpi{kNeedsPmix, join};

}  // namespace tarjuma
