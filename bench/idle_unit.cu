// One of a large program's .cu files. It exports nothing, so that a program can link it many times.
extern void (*last_launcher)();

static __constant__ float factor;
static __global__ void scale(float* values) { values[threadIdx.x] *= factor; }
static __global__ void shift(float* values) { values[threadIdx.x] += factor; }

static void launch() {
  scale<<<1, 32>>>(nullptr);
  shift<<<1, 32>>>(nullptr);
}

static const auto announced = last_launcher = launch;
