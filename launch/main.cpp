#include <cstdio>
#include <cstdlib>

#include "launch/command_line.h"
#include "launch/failure.h"
#include "support/progress.h"

int main(int argc, char** argv) {
  int code = 0;
  try {
    tarjuma::start_logging(/*quiet=*/false);
    code = tarjuma::dispatch({argv, static_cast<size_t>(argc)});
  } catch (...) {
    code = tarjuma::report_failure();
  }
  // LibTorch's static destructors would take a quarter of a short command's time.
  std::fflush(nullptr);
  std::quick_exit(code);
}
