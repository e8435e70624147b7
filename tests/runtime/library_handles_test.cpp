// The leased handles of the libraries that only a real GPU runs.
#include "support/gpu.hpp"
#include "tables/all_tables.hpp"

#if CUSHIM_HAVE_SPARSE && CUSHIM_HAVE_SOLVER
TEST_CASE_FIXTURE(Gpu, "each stream leases its own cuSPARSE and cuSOLVER handles, which are bound to it") {
  need(Library::solver);
  const Stream side = device.create_stream().value();
  CHECK(sparse()->get() == sparse()->get());
  CHECK(sparse()->get() != side.sparse()->get());
  const StreamGuard guard(side);
  CUstream bound[3] = {};
  MUST(api::sparse().cusparseGetStream(sparse()->get(), &bound[0]));
  MUST(api::solver().cusolverDnGetStream(solver()->get(), &bound[1]));
  MUST(api::solver().cusolverSpGetStream(solver_sp()->get(), &bound[2]));
  for (CUstream stream : bound) CHECK(stream == side.native());
}

TEST_CASE_FIXTURE(Gpu, "a recycled stream's cuSPARSE handle has the default pointer mode") {
  need(Library::sparse);
  MUST(api::sparse().cusparseSetPointerMode(device.create_stream()->sparse()->get(), CUSPARSE_POINTER_MODE_DEVICE));
  cusparsePointerMode_t mode = CUSPARSE_POINTER_MODE_DEVICE;
  MUST(api::sparse().cusparseGetPointerMode(device.create_stream()->sparse()->get(), &mode));
  CHECK(mode == CUSPARSE_POINTER_MODE_HOST);
}
#endif
