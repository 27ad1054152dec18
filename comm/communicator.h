#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace at {
class Tensor;
}

namespace tarjuma {

// The ranks of a job. All ranks must make the same calls in the same order.
//
// Tensors are summed asynchronously, on whatever device they are. Control messages are small, live
// on the host, and have arrived when the call returns. A rank that must wait long for one sleeps.
class Communicator {
 public:
  Communicator() = default;
  virtual ~Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Among the ranks on this node.
  virtual int local_rank() const = 0;
  virtual int local_size() const = 0;
  bool is_first() const { return rank() == 0; }

  // Sums a contiguous float32 or bfloat16 tensor in place. Leave it alone until `finish_sums`.
  virtual void start_sum(const at::Tensor& tensor) = 0;
  // Lets the sums advance, without waiting, and throws if one has failed. This call alone need not
  // match on other ranks.
  virtual void poll() = 0;
  // Whatever the device does after this sees the sums.
  virtual void finish_sums() = 0;

  virtual void sum(std::span<double> values) = 0;
  // Rank 0's text.
  virtual std::string broadcast(std::string text) = 0;
  // Each rank's text, by rank.
  virtual std::vector<std::string> gather(const std::string& text) = 0;
  // The values of all ranks on this node, end to end. All must give the same number.
  virtual std::vector<char> gather_on_node(std::span<const char> values) = 0;

  // Ends every rank of the job.
  [[noreturn]] virtual void abort(int exit_code) = 0;
};

// Runs this rank's part of some work, which makes no call to `ranks`, and waits for the others.
// If any rank has stopped, all throw Stopped.
void together(Communicator& ranks, const std::function<void()>& work);

std::unique_ptr<Communicator> single_process();
// Initialises MPI, which takes a second or so, and can be done once in a process.
std::unique_ptr<Communicator> mpi_ranks();

// True if this MPI can be started only through PMIx.
bool mpi_needs_pmix();

// Sums tensors on the current GPU, and leaves the rest to `host`. Only a CUDA build has it.
std::unique_ptr<Communicator> nccl_ranks(Communicator& host);

}  // namespace tarjuma
