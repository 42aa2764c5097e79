// NVRTC has alloca built in.
