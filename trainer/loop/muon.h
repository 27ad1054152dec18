#pragma once

#include <string>
#include <vector>

#include "comm/communicator.h"
#include "trainer/model/parameters.h"

namespace tarjuma {

// Moves the singular values of each [rows, columns] matrix in a batch towards one.
Tensor orthogonalise(const Tensor& matrices);

// Steps each hidden matrix along its orthogonalised momentum (Jordan et al., 2024).
class Muon {
 public:
  // The ranks share the work, if there are any.
  Muon(const Parameters& parameters, Communicator* ranks);

  // Takes the matrices' gradients, over `divisor`, and leaves zeros. If `divisor` is not finite,
  // nothing else changes.
  void apply(double learning_rate, const Tensor& divisor) const;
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

  std::vector<Group> groups_;
  Communicator* ranks_;
};

}  // namespace tarjuma
