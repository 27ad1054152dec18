#include "launch/command_line.h"
#include "launch/failure.h"
#include "support/progress.h"

int main(int argc, char** argv) {
  try {
    tarjuma::start_logging(/*quiet=*/false);
    return tarjuma::dispatch({argv, static_cast<size_t>(argc)});
  } catch (...) {
    return tarjuma::report_failure();
  }
}
