#include "trainer/devices/gpus.h"

#include <algorithm>

#include "support/error.h"

namespace tarjuma {

int choose_gpu(int local_rank, int visible) { return local_rank % visible; }

void refuse_shared_gpu(std::span<const char> identity, Communicator& ranks) {
  const std::vector<char> all = ranks.gather_on_node(identity);
  const auto of = [&](size_t rank) {
    return std::span(all).subspan(rank * identity.size(), identity.size());
  };
  for (int second = 1; second < ranks.local_size(); ++second) {
    for (int first = 0; first < second; ++first) {
      if (!std::ranges::equal(of(first), of(second))) continue;
      throw InputError(
          "ranks {} and {} of this node would share one GPU. Start one rank for each GPU, "
          "or use --device cpu",
          first, second);
    }
  }
}

at::ScalarType choose_precision(const std::string& wanted, int generation) {
  constexpr int kAmpere = 8;
  if (wanted == "bf16" && generation < kAmpere) {
    throw InputError("this GPU is older than Ampere, and has no bf16. Leave out --precision");
  }
  return wanted != "fp32" && generation >= kAmpere ? at::kBFloat16 : at::kFloat;
}

}  // namespace tarjuma
