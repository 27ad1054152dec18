#include "trainer/kernels/cpu/threads.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "support/arithmetic.h"

namespace tarjuma::cpu {
namespace {

constexpr int64_t kValuesPerTask = int64_t{1} << 15;

}  // namespace

void for_each_task(int64_t tasks, c10::function_ref<void(int64_t)> work) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, tasks, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    // Tiny probabilities and moments would take the processor's slow path.
    at::Context::setFlushDenormal(true);
    for (int64_t task = next++; task < tasks; task = next++) work(task);
  });
}

void for_each_row(int64_t rows, int64_t width, c10::function_ref<void(int64_t)> work) {
  const int64_t per_task = divide_up(kValuesPerTask, width);
  for_each_task(divide_up(rows, per_task), [&](int64_t task) {
    const int64_t end = std::min(rows, (task + 1) * per_task);
    for (int64_t row = task * per_task; row < end; ++row) work(row);
  });
}

void sum_over_rows(int64_t rows, int64_t width, std::initializer_list<float*> totals,
                   c10::function_ref<void(int64_t, float*)> work) {
  constexpr int64_t kRowsPerTask = 64;
  const int64_t tasks = divide_up(rows, kRowsPerTask);
  const int64_t stride = width * std::ssize(totals) + 16;  // Tasks share no cache line.
  std::vector<float> partials(tasks * stride);
  for_each_task(tasks, [&](int64_t task) {
    const int64_t end = std::min(rows, (task + 1) * kRowsPerTask);
    for (int64_t row = task * kRowsPerTask; row < end; ++row) work(row, &partials[task * stride]);
  });
  for (int64_t task = 0; task < tasks; ++task) {
    const float* partial = &partials[task * stride];
    for (float* total : totals) {
      for (int64_t column = 0; column < width; ++column) total[column] += *partial++;
    }
  }
}

}  // namespace tarjuma::cpu
