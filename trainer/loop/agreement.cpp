#include "trainer/loop/agreement.h"

#include <cmath>

#include "comm/job_board.h"
#include "support/error.h"
#include "support/record.h"

namespace tarjuma {

void check_weights_agree(Communicator& ranks, const Tensor& weights) {
  constexpr int64_t kParts = 64;  // Parameters are aligned to as many.
  constexpr double kTolerance = 1e-3;
  if (ranks.size() == 1) return;
  const Tensor parts = weights.view({kParts, -1});
  const auto listed = [](const Tensor& values) {
    const Tensor on_host = values.nan_to_num().cpu();
    return std::vector(on_host.data_ptr<float>(), on_host.data_ptr<float>() + kParts);
  };
  const Json own{
      {"host", host_name()}, {"sums", listed(parts.sum(1))}, {"norms", listed(parts.norm(2, 1))}};
  const std::vector<std::string> all = ranks.gather(own.dump());
  const Json first = Json::parse(all[0]);
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const Json other = Json::parse(all[rank]);
    for (int64_t i = 0; i < kParts; ++i) {
      const auto gap = [&](const char* name) {
        return std::abs(other[name][i].get<double>() - first[name][i].get<double>());
      };
      if (gap("sums") + gap("norms") <= kTolerance * first["norms"][i].get<double>()) continue;
      throw ResumableError(
          "the weights of rank {} on {} differ from those of rank 0 on {}, so memory or the "
          "network is at fault. They were not saved: run the command again to go on from the last "
          "checkpoint",
          rank, other["host"].get<std::string>(), first["host"].get<std::string>());
    }
  }
}

}  // namespace tarjuma
