// C++ has alignas and alignof as keywords.
