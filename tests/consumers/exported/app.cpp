#include <cstdio>

bool has_gpu();

int main() { std::puts(has_gpu() ? "has a GPU" : "has no GPU"); }
