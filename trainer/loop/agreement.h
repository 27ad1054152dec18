#pragma once

#include "comm/communicator.h"
#include "trainer/kernels/types.h"

namespace tarjuma {

// All ranks throw ResumableError if one's flat weights differ from rank 0's by more than unlike
// processors would round them.
void check_weights_agree(Communicator& ranks, const Tensor& weights);

}  // namespace tarjuma
