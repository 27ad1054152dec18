#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/kernels/cpu/lstm.cpp"
#include <hwy/foreach_target.h>

#include "trainer/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tarjuma::cpu::HWY_NAMESPACE {

HWY_INLINE Floats sigmoid(Floats x) {
  return all(1) / (all(1) + exp2(hn::Min(all(120), x * all(-kLog2E))));
}
HWY_INLINE Floats tanh(Floats x) { return hn::MulSub(sigmoid(x + x), all(2), all(1)); }

void cell_forward(const LstmCell& rows) {
  const Rows all_gates(rows.gates);
  const Rows befores(rows.cell_before);
  const Rows cells(rows.cell);
  const Rows hiddens(rows.hidden);
  const float* bias = rows.bias.data_ptr<float>();
  const int64_t width = cells.width;
  for_each_row(cells.count, 16 * width, [&](int64_t row) HWY_ATTR {
    along(width, [=, gates = all_gates[row], before = befores[row], cell = cells[row],
                  hidden = hiddens[row]](auto at) HWY_ATTR {
      const auto activate = [&](int64_t gate) HWY_ATTR {
        const Floats sum = at.get(gates + gate * width) + at.get(bias + gate * width);
        const Floats value = gate == 2 ? tanh(sum) : sigmoid(sum);
        at.set(gates + gate * width, value);
        return value;
      };
      const Floats kept = hn::MulAdd(activate(0), activate(2), activate(1) * at.get(before));
      at.set(cell, kept);
      at.set(hidden, activate(3) * tanh(kept));
    });
  });
}

void cell_backward(const LstmCell& rows, const Rows& d_hiddens, const Rows& d_cells,
                   const Rows& d_befores) {
  const Rows all_gates(rows.gates);
  const Rows befores(rows.cell_before);
  const Rows cells(rows.cell);
  const int64_t width = cells.width;
  for_each_row(cells.count, 16 * width, [&](int64_t row) HWY_ATTR {
    along(width, [=, gates = all_gates[row]](auto at) HWY_ATTR {
      const Floats input = at.get(gates);
      const Floats forget = at.get(gates + width);
      const Floats candidate = at.get(gates + 2 * width);
      const Floats output = at.get(gates + 3 * width);
      const Floats squashed = tanh(at.get(cells[row]));
      const Floats d_squashed = at.get(d_hiddens[row]) * output;
      const Floats d_cell = at.get(d_cells[row]) + d_squashed * (all(1) - squashed * squashed);
      at.set(gates, d_cell * candidate * input * (all(1) - input));
      at.set(gates + width, d_cell * at.get(befores[row]) * forget * (all(1) - forget));
      at.set(gates + 2 * width, d_cell * input * (all(1) - candidate * candidate));
      at.set(gates + 3 * width, d_squashed * squashed * (all(1) - output));
      at.add(d_befores[row], d_cell * forget);
    });
  });
}

}  // namespace tarjuma::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarjuma::cpu {

HWY_EXPORT(cell_forward);
HWY_EXPORT(cell_backward);

void CpuBackend::lstm_cell(const LstmCell& rows) const { HWY_DYNAMIC_DISPATCH(cell_forward)(rows); }

void CpuBackend::lstm_cell_backward(const LstmCell& rows, const Tensor& d_hidden,
                                    const Tensor& d_cell, const Tensor& d_cell_before) const {
  HWY_DYNAMIC_DISPATCH(cell_backward)(rows, Rows(d_hidden), Rows(d_cell), Rows(d_cell_before));
}

}  // namespace tarjuma::cpu
#endif
