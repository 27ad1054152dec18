#include "comm/communicator.h"

#include <array>
#include <cstdlib>

#include "support/stop.h"

namespace tarjuma {
namespace {

class SingleProcess final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }

  void start_sum(const at::Tensor& /*tensor*/) override {}
  void poll() override {}
  void finish_sums() override {}

  void sum(std::span<double> /*values*/) override {}
  std::string broadcast(std::string text) override { return text; }
  std::vector<std::string> gather(const std::string& text) override { return {text}; }
  std::vector<char> gather_on_node(std::span<const char> values) override {
    return {values.begin(), values.end()};
  }

  void abort(int exit_code) override { std::_Exit(exit_code); }
};

}  // namespace

void together(Communicator& ranks, const std::function<void()>& work) {
  std::array stopped{0.0};
  try {
    work();
  } catch (const Stopped&) {
    stopped[0] = 1;
  }
  ranks.sum(stopped);
  if (stopped[0] > 0) throw Stopped();
}

std::unique_ptr<Communicator> single_process() { return std::make_unique<SingleProcess>(); }

}  // namespace tarjuma
