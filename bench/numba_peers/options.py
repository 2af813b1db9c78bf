import numpy as np
from common import f32, inline, kernel, noise, weighted
from numba import prange


@inline
def normal_cdf(d):
    k = f32(1) / (f32(1) + f32(0.2316419) * abs(d))
    series = f32(1.781477937) + k * (f32(-1.821255978) + k * f32(1.330274429))
    series = k * (f32(0.31938153) + k * (f32(-0.356563782) + k * series))
    tail = f32(0.39894228) * np.exp(f32(-0.5) * d * d) * series
    return f32(1) - tail if d > 0 else tail


@kernel
def price(spot, strike, years, sigma, call):
    rate = f32(0.03)
    for i in prange(len(call)):
        spread = sigma[i] * np.sqrt(years[i])
        d1 = (np.log(spot[i] / strike[i]) + (rate + f32(0.5) * sigma[i] * sigma[i]) * years[i]) / spread
        call[i] = spot[i] * normal_cdf(d1) - strike[i] * np.exp(-rate * years[i]) * normal_cdf(d1 - spread)


def make(n):
    i, call = np.arange(n), np.zeros(n, f32)
    given = 50 + 100 * noise(i, 1), 50 + 100 * noise(i, 2), 0.5 + 4 * noise(i, 3), 0.2 + 0.4 * noise(i, 4)
    return lambda: price(*given, call), lambda: weighted(call)
