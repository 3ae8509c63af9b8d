"""Fourier transforms through CuPy."""

import cupy

signals, image = cupy.ones((16, 1024), cupy.complex64), cupy.ones((64, 256), cupy.float32)
for _ in range(5):
    cupy.fft.fft(signals)
    cupy.fft.rfft2(image)
cupy.cuda.runtime.deviceSynchronize()
