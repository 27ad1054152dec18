#pragma once

#include <c10/util/FunctionRef.h>

#include <cstdint>
#include <initializer_list>

// Work is cut into tasks by its size, never by the number of threads, so that a kernel's result
// does not depend on who computed it. Threads take tasks as they become free.
namespace tarjuma::cpu {

void for_each_task(int64_t tasks, c10::function_ref<void(int64_t task)> work);
void for_each_row(int64_t rows, int64_t width, c10::function_ref<void(int64_t row)> work);

// `work` adds to `partial`, which has `width` values for each of `totals`, end to end.
// The partial sums of all tasks are then added to the totals, in a fixed order.
void sum_over_rows(int64_t rows, int64_t width, std::initializer_list<float*> totals,
                   c10::function_ref<void(int64_t row, float* partial)> work);

}  // namespace tarjuma::cpu
