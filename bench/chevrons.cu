// Launches through <<<>>>. It is linked once with cudart and once with the drop-in.
__global__ void nothing(int*, int) {}

extern "C" void launch_nothing(int times) {
  for (; times > 0; --times) nothing<<<1, 1>>>(nullptr, 1);
}
