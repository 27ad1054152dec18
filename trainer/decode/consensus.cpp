#include "trainer/decode/consensus.h"

#include <algorithm>
#include <array>
#include <map>

#include "trainer/score/ngram_metrics.h"

namespace tarjuma {

size_t find_consensus(std::span<const std::string> candidates) {
  std::map<std::string_view, double> counts;
  for (const std::string& candidate : candidates) ++counts[candidate];
  std::map<std::string_view, double> utilities;
  for (const auto& [candidate, own_count] : counts) {
    for (const auto& [reference, count] : counts) {
      utilities[candidate] +=
          count * chrf(chrf_statistics(Segment::of_characters(std::array{candidate, reference})));
    }
  }
  return std::ranges::max_element(candidates, {},
                                  [&](const std::string& one) { return utilities.at(one); }) -
         candidates.begin();
}

}  // namespace tarjuma
