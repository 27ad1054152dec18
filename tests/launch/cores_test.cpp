#include "launch/cores.h"

#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

TEST(Cores, AreDividedWholeWithNoneLeftIdle) {
  const Cores pool{{0, 8}, {1, 9}, {2, 10}, {3, 11}, {4, 12}};
  EXPECT_EQ(divide_cores(pool, 0, 1), pool);
  EXPECT_EQ(divide_cores(pool, 0, 2), (Cores{{0, 8}, {1, 9}}));
  EXPECT_EQ(divide_cores(pool, 1, 2), (Cores{{2, 10}, {3, 11}, {4, 12}}));
  EXPECT_EQ(divide_cores(pool, 5, 6), pool);
}

}  // namespace
}  // namespace tarjuma::tests
