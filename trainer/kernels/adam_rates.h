#pragma once

namespace tarjuma {

// The constants of one step of AdamW, as every kernel applies them.
struct AdamRates {
  float first;       // How far each moment moves towards the gradient,
  float second;      // and its square.
  float step_size;   // The learning rate, corrected for the first moment's bias.
  float correction;  // Of the second moment's root.
  float epsilon;
  float shrink;  // What weight decay leaves.
};

}  // namespace tarjuma
