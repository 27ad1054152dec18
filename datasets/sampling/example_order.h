#pragma once

#include <cstdint>

#include "support/random.h"

namespace tarjuma {

// The order in which lanes read a source's examples, as a pure function, so that a lane's whole
// cursor is the number of examples that it has drawn.
//
// Each epoch is a fresh shuffle of blocks of neighbouring examples, from all shards. The epochs are
// laid end to end and dealt to the lanes in windows of a few blocks, and a lane shuffles its
// window. Blocks keep reading local; windows mix them; dealing gives each example to one lane an
// epoch.
class ExampleOrder {
 public:
  // `largest_block` is the number of examples that are worth reading together.
  ExampleOrder(int64_t examples, int64_t lanes, int64_t largest_block, Key key);

  struct Draw {
    int64_t epoch;
    int64_t example;
  };
  Draw at(int64_t lane, int64_t drawn) const;

 private:
  int64_t examples_;
  int64_t lanes_;
  int64_t block_;
  int64_t blocks_per_window_;
  Key key_;
};

}  // namespace tarjuma
