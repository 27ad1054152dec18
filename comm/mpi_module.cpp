#include "comm/mpi_module.h"

#include <dlfcn.h>

#include "support/error.h"

namespace tarjuma {
namespace {

// The program's run path finds it. MPI's own plug-ins need its symbols to be global.
const MpiModule& load_module() {
  void* library = dlopen("libtarjuma_mpi.so", RTLD_LAZY | RTLD_GLOBAL);
  const void* module = library != nullptr ? dlsym(library, "kTarjumaMpi") : nullptr;
  if (module == nullptr) throw Error("cannot load MPI: {}", dlerror());
  return *static_cast<const MpiModule*>(module);
}

}  // namespace

bool mpi_needs_pmix() { return load_module().needs_pmix; }

std::unique_ptr<Communicator> mpi_ranks() { return load_module().join(); }

}  // namespace tarjuma
