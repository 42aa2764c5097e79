// The cpu device has alloca built in. NVRTC does not declare it.
