// Legal waits, none of which may hang or be blamed.
#include "stubs/driver/fixture.hpp"

namespace {

/// The plain load that programs poll with.
int peek(int& word) { return *static_cast<volatile int*>(&word); }

struct Handshake {
  std::atomic<bool> entered = false;
  std::atomic<bool> may_return = false;

  static void wait(void* data) {
    static_cast<Handshake*>(data)->entered = true;
    wait_for(static_cast<Handshake*>(data)->may_return);
  }
};

}  // namespace

TEST_CASE_FIXTURE(DriverApi, "waits: a kernel polls for one that is launched later, on another stream") {
  MUST(launch("await", stream, words, 3));
  MUST(launch("store", other, words, 3));
  DO(cuStreamSynchronize(stream));
  CHECK(read(words, 2) == Ints{3, 3});
}

TEST_CASE_FIXTURE(DriverApi, "waits: blocks of an ordinary launch poll for each other") {
  MUST(launch("meet", stream, words, 40, 40));
  CHECK(read(words)[0] == 40);
}

TEST_CASE_FIXTURE(DriverApi, "waits: the host and a kernel poll mapped memory in turn") {
  if (under_tsan) skip("polling plain memory is a data race to it");
  int* flags = pinned(3);
  MUST(launch("store", stream, address_of(flags + 2), 1));
  MUST(launch("await", stream, address_of(flags), 7));
  while (peek(flags[2]) == 0) std::this_thread::yield();
  flags[0] = 7;
  while (peek(flags[1]) == 0) std::this_thread::yield();
  DO(cuStreamSynchronize(stream));
  CHECK(flags[1] == 7);
}

TEST_CASE_FIXTURE(DriverApi, "waits: the host waits for a host function by its own means") {
  Handshake handshake;
  handshake.may_return = true;
  MUST(launch("store", stream, words, 1));
  DO(cuLaunchHostFunc(stream, Handshake::wait, &handshake));
  wait_for(handshake.entered);
  CHECK(read(words)[0] == 1);
}

TEST_CASE_FIXTURE(DriverApi, "waits: a host function waits for a thread that uses another stream") {
  Handshake handshake;
  std::thread worker([&] {
    wait_for(handshake.entered);
    cu().cuCtxSetCurrent(device.native());
    cu().cuMemsetD32Async(words, 4, 1, other);
    cu().cuStreamSynchronize(other);
    handshake.may_return = true;
  });
  DO(cuLaunchHostFunc(stream, Handshake::wait, &handshake));
  MUST(launch("append", stream, words, 2));
  DO(cuStreamSynchronize(stream));
  worker.join();
  CHECK(read(words)[0] == 42);
}

TEST_CASE_FIXTURE(DriverApi, "waits: a stream waits for a value that another writes") {
  DO(cuStreamWaitValue32(stream, words + 4, 5, CU_STREAM_WAIT_VALUE_GEQ));
  MUST(launch("append", stream, words, 2));
  for (int tries = 0; tries < 3; ++tries) GIVES(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
  MUST(launch("append", other, words, 1));
  DO(cuStreamWriteValue32(other, words + 4, 6, 0));
  DO(cuStreamSynchronize(stream));
  CHECK(read(words)[0] == 12);
}

TEST_CASE_FIXTURE(DriverApi, "waits: a query that is repeated ends in success") {
  const CUevent event = new_event();
  MUST(launch("store", stream, words, 1));
  DO(cuEventRecord(event, stream));
  while (cu().cuEventQuery(event) == CUDA_ERROR_NOT_READY) continue;
  GIVES(CUDA_SUCCESS, cuStreamQuery(stream));
}

TEST_CASE_FIXTURE(DriverApi, "waits: events time what the host does between them") {
  const CUevent start = new_event(CU_EVENT_DEFAULT);
  const CUevent end = new_event(CU_EVENT_DEFAULT);
  DO(cuEventRecord(start, stream));
  std::this_thread::sleep_for(100ms);
  DO(cuEventRecord(end, stream));
  DO(cuEventSynchronize(end));
  float milliseconds = 0;
  DO(cuEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds > 10);
}

TEST_CASE_FIXTURE(DriverApi, "waits: a copy from host memory to host memory is done when it returns") {
  int* host = pinned(2);
  MUST(launch("store", stream, address_of(host), 8));
  DO(cuMemcpyAsync(address_of(host + 1), address_of(host), sizeof(int), stream));
  CHECK(host[1] == 8);
}
