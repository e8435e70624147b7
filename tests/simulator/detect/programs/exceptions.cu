// What CCCL's suppressions must let off. With an argument, a mistake of a user's that they must not hide.
#include <thrust/copy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/remove.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <string>

#include "../../../stubs/cudart/programs/compare.hpp"

constexpr int count = 30001;

struct Point {
  int x, y, z;

  __host__ __device__ bool operator==(const Point& other) const { return x == other.x && y == other.y; }
};

// The branch is the user's own use of whatever Thrust hands over.
struct ByPlace {
  __host__ __device__ bool operator()(const Point& a, const Point& b) const {
    if (a.x != b.x) return a.x < b.x;
    return a.y / (a.z + 1) < b.y / (b.z + 1);
  }
};

struct IsEven {
  __host__ __device__ bool operator()(int value) const { return value % 2 == 0; }
  __host__ __device__ bool operator()(const Point& point) const { return point.x % 2 == 0; }
  __host__ __device__ bool operator()(thrust::tuple<int, int> pair) const { return thrust::get<0>(pair) % 2 == 0; }
};

std::vector<Point> points(int size) {
  std::vector<Point> all;
  for (const int value : seeded(size, 3000)) all.push_back({value / 3, value % 3, 0});
  return all;
}

template <class T>
void compact_in_place(std::vector<T> values) {
  thrust::device_vector<T> device = values;
  device.erase(thrust::remove_if(device.begin(), device.end(), IsEven{}), device.end());
  values.erase(std::remove_if(values.begin(), values.end(), IsEven{}), values.end());
  device.erase(thrust::unique(device.begin(), device.end()), device.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  expect("remove_if and unique", on_host(device) == values);
}

void compact_pairs_in_place() {
  std::vector<int> expected = seeded(count, 8);
  thrust::device_vector<int> keys = expected, values(count);
  const auto pairs = thrust::make_zip_iterator(keys.begin(), values.begin());
  keys.resize(thrust::remove_if(pairs, pairs + count, IsEven{}) - pairs);
  keys.erase(thrust::unique_by_key(keys.begin(), keys.end(), values.begin()).first, keys.end());
  expected.erase(std::remove_if(expected.begin(), expected.end(), IsEven{}), expected.end());
  expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
  expect("remove_if of pairs and unique_by_key", on_host(keys) == expected);
}

void compare_partial_tiles() {
  std::vector<Point> first = points(1777), second = points(333), expected;
  thrust::device_vector<Point> a = first, b = second, both(first.size() + second.size());
  thrust::sort(a.begin(), a.end(), ByPlace{});
  thrust::sort(b.begin(), b.end(), ByPlace{});
  both.erase(thrust::set_union(a.begin(), a.end(), b.begin(), b.end(), both.begin(), ByPlace{}), both.end());
  std::sort(first.begin(), first.end(), ByPlace{});
  std::sort(second.begin(), second.end(), ByPlace{});
  std::set_union(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(expected), ByPlace{});
  expect("sort and set_union", on_host(both) == expected);
}

/// Reads what a later block writes, just as the compaction around it does.
struct LooksAhead {
  int* seen;

  __device__ bool operator()(int index) const {
    seen[index] = 1;
    return index >= count / 2 || seen[index + count / 2] != 0;
  }
};

struct ReadsUnwritten {
  int* out;

  __device__ void operator()(int index) const {
    __shared__ int table[256];
    if (index < 0) table[index & 255] = 1;
    out[index] = table[threadIdx.x] > 0 ? 1 : 2;
  }
};

void make_mistake(const std::string& mistake) {
  thrust::device_vector<int> in(2 * count), out(count), seen(count);
  thrust::sequence(in.begin(), in.end());
  if (mistake == "predicate")
    thrust::copy_if(in.begin(), in.begin() + count, out.begin(), LooksAhead{seen.data().get()});
  if (mistake == "overlap") thrust::copy_if(in.begin(), in.begin() + count, in.begin() + count / 2, IsEven{});
  if (mistake == "shared")
    thrust::for_each_n(thrust::device, thrust::counting_iterator<int>(0), 256, ReadsUnwritten{out.data().get()});
}

int main(int argc, char** argv) {
  if (argc > 1) {
    make_mistake(argv[1]);
    return 0;
  }
  compact_in_place(seeded(count, 8));
  compact_in_place(points(count));
  compact_pairs_in_place();
  compare_partial_tiles();
  return failures;
}
