#pragma once

#include <string>
#include <vector>

#include "comm/communicator.h"
#include "support/arithmetic.h"
#include "trainer/devices/device.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// Moves the singular values of each [rows, columns] matrix in a batch towards one.
Tensor orthogonalise(const Tensor& matrices);

// Steps each hidden matrix along its orthogonalised momentum (Jordan et al., 2024).
class Muon {
 public:
  // The ranks share the work, if there are any.
  Muon(const Parameters& parameters, Device& device, Communicator* ranks);
  Muon(const Muon&) = delete;
  Muon& operator=(const Muon&) = delete;

  // Takes the matrices' gradients, over `divisor`, and leaves zeros. If `divisor` is not finite,
  // nothing else changes.
  void apply(double learning_rate, const Tensor& divisor);
  NamedTensors momenta() const;

 private:
  // Matrices of one shape, which are worked on as a batch.
  struct Group {
    std::vector<std::string> names;
    std::vector<Tensor> weights;
    std::vector<Tensor> gradients;
    Tensor momenta;
    Tensor steps;
  };

  // Those of other ranks' matrices are left as zeros.
  void find_own_steps(const Group& group) const;

  std::vector<Group> groups_;
  Communicator* ranks_;
  RankShare share_;
  Tensor divisor_;
  Routine find_steps_;
};

}  // namespace tarjuma
