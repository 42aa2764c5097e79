// C++ has and, or, not and the rest as keywords.
