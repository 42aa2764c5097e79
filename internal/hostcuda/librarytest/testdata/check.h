#define CHECK(...) (atomicAdd(outcome, 1), (__VA_ARGS__) || atomicMax(outcome + 1, __LINE__))

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };
#define HAS_TYPE(T, ...) static_assert(Same<T, decltype(__VA_ARGS__)>::value, #__VA_ARGS__)
