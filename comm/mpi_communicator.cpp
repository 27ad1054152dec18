#include <ATen/core/Tensor.h>
#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "comm/communicator.h"
#include "support/error.h"

namespace tarjuma {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed: {}. Another rank may have died; run the command again to go on",
              text.data());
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
  }

  ~MpiCommunicator() override {
    MPI_Comm_free(&node_);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  void start_sum(const at::Tensor& tensor) override {
    check(MPI_Iallreduce(MPI_IN_PLACE, tensor.data_ptr<float>(), static_cast<int>(tensor.numel()),
                         MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &requests_.emplace_back()));
  }

  void poll() override { test_requests(); }

  void finish_sums() override {
    check(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
    requests_.clear();
  }

  void sum(std::span<double> values) override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE,
                        MPI_SUM, MPI_COMM_WORLD));
  }

  std::string broadcast(std::string text) override {
    auto length = static_cast<int>(text.size());
    check(MPI_Ibcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD, &requests_.emplace_back()));
    // MPI's own wait spins, on cores that rank 0 may be using to prepare data.
    while (!test_requests()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    text.resize(length);
    check(MPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD));
    return text;
  }

  std::vector<std::string> gather(const std::string& text) override {
    const auto length = static_cast<int>(text.size());
    std::vector<int> lengths(size_);
    check(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD));
    std::vector<int> starts(size_ + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    std::string joined(starts.back(), ' ');
    check(MPI_Allgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                         starts.data(), MPI_CHAR, MPI_COMM_WORLD));
    std::vector<std::string> texts;
    for (int rank = 0; rank < size_; ++rank)
      texts.push_back(joined.substr(starts[rank], lengths[rank]));
    return texts;
  }

  std::vector<char> gather_on_node(std::span<const char> values) override {
    std::vector<char> all(values.size() * local_size_);
    const auto count = static_cast<int>(values.size());
    check(MPI_Allgather(values.data(), count, MPI_CHAR, all.data(), count, MPI_CHAR, node_));
    return all;
  }

  void abort(int exit_code) override {
    MPI_Abort(MPI_COMM_WORLD, exit_code);
    std::_Exit(exit_code);
  }

 private:
  bool test_requests() {
    int done = 0;
    check(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done,
                      MPI_STATUSES_IGNORE));
    if (done != 0) requests_.clear();
    return done != 0;
  }

  MPI_Comm node_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::unique_ptr<Communicator> mpi_ranks() { return std::make_unique<MpiCommunicator>(); }

}  // namespace tarjuma
