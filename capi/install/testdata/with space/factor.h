#define FACTOR (BASE + 1)
