// Compiles with the host's library, and with the stand-ins in every dialect.
#include <algorithm>
#include <array>
#include <cassert>
#include <cinttypes>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <iostream>
#include <iterator>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>
using namespace std;

#define HOLDS(...) static_assert(__VA_ARGS__, "")
#define SAME(...) HOLDS(is_same<__VA_ARGS__>::value)

struct Plain { char c; double d; __device__ int f(int) const; };
struct Derived : Plain {};
struct Empty {};
struct MoveOnly { MoveOnly(MoveOnly&&) = default; };
enum class Small : short { one };

SAME(decay<const int (&)[2]>::type, const int*);
SAME(decay<int(float)>::type, int (*)(float));
SAME(remove_all_extents<int[][2][3]>::type, int);
SAME(remove_pointer<int* const>::type, int);
SAME(add_pointer<int&>::type, int*);
SAME(add_lvalue_reference<void>::type, void);
SAME(common_type<char, float, long>::type, float);
SAME(common_type<Derived*, const Plain*>::type, const Plain*);
SAME(make_unsigned<const long long>::type, const unsigned long long);
SAME(make_signed<char>::type, signed char);
SAME(make_unsigned<Small>::type, unsigned short);
SAME(underlying_type<Small>::type, short);
SAME(tuple_element<1, const tuple<int, char>>::type, const char);
HOLDS(extent<int[2][3], 1>::value == 3 && rank<int[2][3]>::value == 2 && extent<int[]>::value == 0);
HOLDS(is_scalar<Small>::value && is_scalar<int Plain::*>::value && !is_scalar<Plain>::value && !is_scalar<void>::value);
HOLDS(is_function<int()>::value && !is_function<int (*)()>::value && !is_function<int&>::value && !is_function<void>::value);
HOLDS(is_signed<float>::value && !is_signed<Small>::value && is_unsigned<bool>::value && !is_unsigned<int*>::value);
HOLDS(is_const<const int[2]>::value && !is_const<const int*>::value && is_rvalue_reference<int&&>::value);
HOLDS(is_convertible<Derived*, Plain*>::value && !is_convertible<Plain*, Derived*>::value && !is_convertible<int*, int[1]>::value);
HOLDS(is_move_constructible<MoveOnly>::value && !is_copy_constructible<MoveOnly>::value && !is_move_assignable<MoveOnly>::value);
HOLDS(is_trivially_copyable<array<int, 2>>::value && is_trivially_destructible<pair<int, float>>::value && is_empty<Empty>::value);
HOLDS(is_member_function_pointer<decltype(&Plain::f)>::value && is_member_object_pointer<decltype(&Plain::c)>::value);
HOLDS(offsetof(Plain, d) == 8 && sizeof(tuple<Empty, int>) == 4 && sizeof(tuple<char, int, char>) == 12 && sizeof(array<short, 3>) == 6);

SAME(decltype(std::sqrt(2)), double);
SAME(decltype(std::sqrt(2.f)), float);
SAME(decltype(std::abs(2.f)), float);
SAME(decltype(std::abs(2LL)), long long);
SAME(decltype(std::pow(2.f, 2.)), double);
SAME(decltype(std::pow(2, 2)), double);
SAME(decltype(std::atan2(1u, 2.f)), double);
SAME(decltype(std::lround(2.f)), long);
SAME(decltype(std::isnan(2.f)), bool);
SAME(decltype(std::ldexp(2, 2)), double);

// What a program does at run time, with and without std::.
__global__ void use(float* x, double* y, int n, size_t size, int64_t wide) {
  assert(is_signed<int>::value && n > 0);
  *x = std::exp(*x) + exp(*x) + expf(*x) + std::fmin(*x, 1) + std::max(*x, 0.f) + max(n, 1) + std::min({n, 2, 3}) + abs(*x);
  *y = std::log(n) + log2(size) + pow(*y, 2) + pow(n, 0.5) + std::modf(*y, y) + std::frexp(*y, &n) + std::min(wide, wide) + hypot(n, *x);
  n += isnan(*x) + isinf(*y) + isfinite(n) + std::isnormal(*x) + std::isless(*x, 1) + std::fpclassify(*y);
  array<float, 4> a = {{x[0], x[1], x[2], x[3]}}, b = a;
  sort(a.begin(), a.end(), greater<float>());
  swap(a, b);
  swap(x[0], x[1]);
  pair<int, float> p = make_pair(1, a.at(n)), q;
  q = p;
  tie(n, *x) = q;
  tie(ignore, *y) = make_tuple(1, accumulate(b.rbegin(), b.rend(), 0.));
  *y += new (addressof(*x)) float(numeric_limits<float>::lowest()) != nullptr;
  delete new (nothrow) int;
  std::printf("%" PRId64 " %d\n", wide, n);
}

#if __cplusplus >= 201703L
#include <complex>
HOLDS(alignof(complex<float>) == 4 && sizeof(complex<double>) == 16 && (1.0 + 2i).imag() == 2);
HOLDS(gcd(-12, 18) == 6 && lcm(4, -6L) == 12 && std::clamp(5, 1, 3) == 3 && to_integer<int>(byte{3} << 7 | byte{1}) == 129);
SAME(invoke_result_t<decltype(&Plain::f), Derived*, char>, int);
SAME(make_index_sequence<5>, index_sequence<0, 1, 2, 3, 4>);
SAME(decltype(tuple_cat(pair(1, 'a'), array{1.f}, tuple<>())), tuple<int, char, float>);
HOLDS(is_invocable_v<plus<>, int, float> && !is_invocable_v<plus<>, int, Plain> && is_swappable_v<int[2]>);

#ifndef __KILN_CPU__
#include <optional>
#include <ratio>
#include <variant>
HOLDS(optional<int>(3).value_or(1) == 3 && !optional<int>(nullopt) && *make_optional(2) == 2 && sizeof(optional<int>) == 8);
HOLDS(get<1>(variant<int, char>('a')) == 'a' && holds_alternative<int>(variant<int, monostate>(1)));
HOLDS(ratio_add<ratio<1, 2>, ratio<1, 3>>::den == 6 && milli::den == 1000);
__global__ void useSums(float* x, optional<float> o, variant<int, float> v) { *x = *o + visit([](float y) { return y; }, v); }
#endif

__global__ void useNewer(complex<float>* z) {
  complex<double> w = z[1];
  w *= z[2];
  w += 1;
  *z = exp(*z) / polar(1.f, z->real()) + pow(*z, 2.f) + abs(*z) + complex<float>(sqrt(w));
  auto [a, b] = minmax({z->real(), z->imag()});
  z->real(std::hypot(a, b, 1.f));
}
#endif

#if __cplusplus >= 202002L
#include <bit>
#include <compare>
#include <concepts>
#include <span>
#include <version>

// RUNS takes statements that work on a, and return whether the outcome is right.
using Five = array<int, 5>;
#define ALL a.begin(), a.end()
template <int Line> __device__ constexpr bool runs(Five a);
#define RUNS(...) template <> __device__ constexpr bool runs<__LINE__>(Five a) { __VA_ARGS__; } HOLDS(runs<__LINE__>({3, 1, 4, 1, 5}))
#define GIVES(statement, ...) RUNS(statement; return a == Five{__VA_ARGS__})
GIVES(sort(ALL), 1, 1, 3, 4, 5);
GIVES(sort(a.rbegin(), a.rend()), 5, 4, 3, 1, 1);
GIVES(reverse(ALL), 5, 1, 4, 1, 3);
GIVES(rotate(a.begin(), a.begin() + 2, a.end()), 4, 1, 5, 3, 1);
GIVES(replace(ALL, 1, 0), 3, 0, 4, 0, 5);
GIVES(iota(ALL, 2), 2, 3, 4, 5, 6);
GIVES(partial_sum(ALL, a.begin()), 3, 4, 8, 9, 14);
GIVES(inclusive_scan(ALL, a.begin()), 3, 4, 8, 9, 14);
GIVES(exclusive_scan(ALL, a.begin(), 0), 0, 3, 4, 8, 9);
GIVES(adjacent_difference(ALL, a.begin()), 3, -2, 3, -3, 4);
GIVES(transform(ALL, a.begin(), negate<>()), -3, -1, -4, -1, -5);
GIVES(copy_backward(a.begin(), a.end() - 1, a.end()), 3, 3, 1, 4, 1);
GIVES(fill_n(a.begin(), 2, 9), 9, 9, 4, 1, 5);
GIVES(make_heap(ALL); pop_heap(ALL); push_heap(ALL); sort_heap(ALL), 1, 1, 3, 4, 5);
RUNS(nth_element(a.begin(), a.begin() + 2, a.end()); return a[2] == 3);
RUNS(partial_sort(a.begin(), a.begin() + 3, a.end()); return a[0] == 1 && a[1] == 1 && a[2] == 3);
RUNS(return remove(ALL, 1) == &a[3] && a[1] == 4 && a[2] == 5);
RUNS(return partition(ALL, [](int x) { return x < 4; }) == &a[3] && a[3] + a[4] == 9);
RUNS(sort(ALL); return unique(ALL) == &a[4] && a[1] == 3 && a[3] == 5);
RUNS(sort(ALL); return lower_bound(ALL, 1) == &a[0] && upper_bound(ALL, 1) == &a[2] && !binary_search(ALL, 2) && is_sorted(ALL));
RUNS(sort(ALL); return equal_range(ALL, 3) == pair(&a[2], &a[3]));
RUNS(int b[] = {0, 2, 3}, c[] = {1, 9}; return merge(b, b + 3, c, c + 2, a.begin()) == a.end() && a == Five{0, 1, 2, 3, 9});
RUNS(return min_element(ALL) == &a[1] && *max_element(ALL) == 5 && minmax_element(ALL).first == &a[1] && find(ALL, 4) == &a[2]);
RUNS(return count(ALL, 1) == 2 && reduce(ALL) == 14 && inner_product(ALL, a.begin(), 0) == 52 && !all_of(ALL, logical_not<>()));
RUNS(return transform_reduce(ALL, a.begin(), 0) == 52 && transform_reduce(ALL, 1, multiplies<>(), negate<>()) == -60);
RUNS(return equal(ALL, ALL) && !equal(ALL, a.begin(), a.end() - 1) && a < Five{3, 2} && a >= a && ssize(a) == 5 && *prev(end(a)) == 5);
RUNS(auto [x, y] = tie(a[0], a[1]); x = 7; tie(a[2], y) = pair(8, 9); return a == Five{7, 9, 8, 1, 5});
RUNS(tuple t(1, 'a'), u(2, 'b'); swap(t, u); return get<char>(t) == 'b' && u < t && apply(plus<>(), u) == 98 && a[0]);
RUNS(auto t = make_tuple(ref(a[0])); get<0>(t) = 0; return exchange(a[0], 1) == 0 && invoke(&Plain::c, Plain{2, 0}) == 2);
RUNS(span<int> s(a); span<const int, 2> two = s.first<2>(); return s.subspan(2)[0] == 4 && two.size() == 2 && s.extent == dynamic_extent);
RUNS(span s(a.data(), 3); span whole(a); return s.back() == 4 && whole.extent == 5);
RUNS(return to_address(a.data()) == assume_aligned<4>(a.data()));

HOLDS(popcount(255u) == 8 && countl_zero(uint8_t(1)) == 7 && countr_one(7u) == 3 && countr_zero(uint16_t(0)) == 16);
HOLDS(rotl(uint8_t(0x81), 1) == 3 && rotr(1u, 1) == 1u << 31 && rotl(2u, -33) == 1 && bit_floor(5u) == 4 && bit_cast<int>(1.f) == 0x3f800000);
HOLDS(cmp_less(-1, 1u) && !in_range<uint8_t>(256) && !in_range<unsigned>(-1) && midpoint(5, 0) == 3 && midpoint(INT32_MIN, INT32_MAX) == -1);
HOLDS(std::lerp(1.f, 3.f, .5f) == 2 && std::fpclassify(1e-40f) == FP_SUBNORMAL && !std::isnormal(0.));
HOLDS(integral<char> && !floating_point<int> && regular<int> && !copyable<MoveOnly> && derived_from<Derived, Plain> && predicate<less<>, int, int>);

struct Ordered { int i; float f; auto operator<=>(const Ordered&) const = default; };
HOLDS(Ordered{1, 2} < Ordered{1, 3} && (2 <=> 1) > 0 && 0 == (1 <=> 1) && (1 <=> 2) == strong_ordering::less && is_lteq(1. <=> 1.));
HOLDS((NAN <=> 1.f) == partial_ordering::unordered && !((NAN <=> 1.f) >= 0) && 0 < weak_ordering(2 <=> 1) && (0 <=> (1 <=> 2)) > 0);
__global__ void useOrder(Ordered* o) { o->i = o[1] <= o[2]; }
#endif
