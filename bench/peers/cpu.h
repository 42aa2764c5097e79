// What the peers on the CPU share: their inputs, and how they answer the bench.
#include <sys/mman.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <thread>

// Returns zeros in huge pages. Arrays start at unlike places, so that they do not compete for sets of the cache.
inline float* allocate(size_t n) {
  static size_t skew = 0;
  skew += 4096 + 320;
  size_t size = n * sizeof(float) + skew;
  char* start = (char*)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) perror("mmap"), exit(1);
  madvise(start, size, MADV_HUGEPAGE);
  return (float*)(start + skew);
}

// The values of the Go function of this name. Each page is first touched by the thread that uses it.
inline float* pattern(size_t n, uint32_t seed) {
  float* values = allocate(n);
#pragma omp parallel for schedule(static)
  for (size_t i = 0; i < n; i++) {
    uint32_t h = (uint32_t(i) + (seed << 28)) * 2654435761u;
    values[i] = 1 + float((h ^ h >> 15) * 2246822519u >> 9) / (1 << 23);
  }
  return values;
}

struct Work {
  // Does the work once, which counts as this many operations.
  std::function<void()> run;
  long operations;
  const float* results;
  size_t length;
};

// Threads spin for a while after their work. Others' turns wait until that is over.
inline void settle() {
  for (int tries = 0; tries < 100; tries++) {
    clock_t before = clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
    if (clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

// Knows work by the first word after the colon in its name. A count of 0 asks for the results, in a file.
inline void serve(const char* who, const std::map<std::string, std::function<Work()>>& makers) {
  std::string name, current;
  Work work;
  for (long count; std::cin >> count && std::getline(std::cin, name); fflush(stdout)) {
    size_t colon = name.find(": ");
    std::string word = colon == name.npos ? "" : name.substr(colon + 2, name.find(' ', colon + 2) - colon - 2);
    if (!makers.count(word)) {
      puts("{}");
      continue;
    }
    if (word != current) work = makers.at(current = word)();
    auto start = std::chrono::steady_clock::now();
    for (long done = 0; done < count || done == 0; done += work.operations) work.run();
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (count == 0) {
      FILE* file = fopen("results", "wb");
      if (!file || fwrite(work.results, sizeof(float), work.length, file) != work.length || fclose(file)) perror("results"), exit(1);
    }
    settle();
    printf("{\"%s\": %.9f}\n", who, took.count());
  }
}
