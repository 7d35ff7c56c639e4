"""Log bin probabilities and their gradients from the textbook definitions, in mpmath."""

import functools

import mpmath

mp = mpmath.mp.clone()
mp.dps = 60
STEP = mp.mpf("1e-25")
HUGE_SHAPE = 1e5  # past this mpmath's series are too slow, and the density is integrated instead
COUNT_FAMILIES = ("poisson", "negbin", "binomial", "zi-poisson", "zi-negbin")


def _tails_by_quadrature(log_density, x, mode, sd):
    """For a bell-shaped density, far from the ends of its support."""
    step = mp.sign(x - mode + sd / 1e9) * sd / (1 + abs(x - mode) / sd)
    top = log_density(x)
    area = mp.quad(
        lambda u: mp.exp(log_density(x + step * u) - top), [0, 8, 32, 100], method="gauss-legendre"
    )
    small = abs(step) * area * mp.exp(top)
    return (small, 1 - small) if step < 0 else (1 - small, small)


def _gamma_tails(x, a):
    if a > HUGE_SHAPE:
        norm = mp.loggamma(a)
        return _tails_by_quadrature(lambda u: (a - 1) * mp.log(u) - u - norm, x, a, mp.sqrt(a))
    if x < a + 5:
        below = mp.gammainc(a, 0, x, regularized=True)
        return below, 1 - below
    above = mp.gammainc(a, x, mp.inf, regularized=True)
    return 1 - above, above


def _beta_tails(odds, p, q):
    if odds > 1:
        return _beta_tails(1 / odds, q, p)[::-1]
    x, norm = odds / (1 + odds), mp.log(mp.beta(p, q))
    if min(p, q) > HUGE_SHAPE:
        return _tails_by_quadrature(
            lambda u: (p - 1) * mp.log(u) + (q - 1) * mp.log1p(-u) - norm,
            *(x, p / (p + q), mp.sqrt(p * q / (p + q) ** 3)),
        )

    def series(x, p, q):  # DLMF 8.17.8, whose terms are all positive
        front = x**p * (1 - x) ** q / (p * mp.beta(p, q))
        return front * mp.hyp2f1(p + q, 1, p + 1, x, maxterms=10**7, maxprec=10**6)

    past_mean = x > p / (p + q)
    if past_mean and x > 0.2:
        above = series(1 - x, q, p)
        return 1 - above, above
    lost_bits = -1.5 * (p * mp.log(x) + q * mp.log1p(-x) - norm) if past_mean else 0
    with mp.extraprec(max(0, int(lost_bits)) + 60):
        below = series(x, p, q)
        return below, 1 - below


def _from_hazard(hazard):
    if hazard > 1e300:  # the log probability itself is past the range of a double
        return mp.one, mp.zero
    return -mp.expm1(-hazard), mp.exp(-hazard)


def _normal_tails(x, mu, sigma):
    return mp.ncdf((x - mu) / sigma), mp.ncdf((mu - x) / sigma)


def _inflate(tails, zero):
    return zero + (1 - zero) * tails[0], (1 - zero) * tails[1]


# P(X <= x) and P(X > x), inside the support.
TAILS = {
    "normal": _normal_tails,
    "lognormal": lambda x, mu, sigma: _normal_tails(mp.log(x), mu, sigma),
    "exponential": lambda x, rate: _from_hazard(rate * x),
    "gamma": lambda x, shape, rate: _gamma_tails(rate * x, shape),
    "weibull": lambda x, shape, scale: _from_hazard((x / scale) ** shape),
    "loglogistic": lambda x, k, scale: (1 / (1 + (scale / x) ** k), 1 / (1 + (x / scale) ** k)),
    "pareto": lambda x, shape, minimum: _from_hazard(shape * mp.log(x / minimum)),
    "lomax": lambda x, shape, scale: _from_hazard(shape * mp.log1p(x / scale)),
    "dagum": lambda x, a, b, p: _from_hazard(p * mp.log1p((b / x) ** a))[::-1],
    "singh-maddala": lambda x, a, b, q: _from_hazard(q * mp.log1p((x / b) ** a)),
    "gb2": lambda x, a, b, p, q: _beta_tails((x / b) ** a, p, q),
    "poisson": lambda n, rate: _gamma_tails(rate, n + 1)[::-1],
    "negbin": lambda n, mu, phi: _beta_tails(phi / mu, phi, n + 1),
    "binomial": lambda n, p, trials: _beta_tails((1 - p) / p, trials - n, n + 1),
    "zi-poisson": lambda n, rate, zero: _inflate(tails("poisson", n, (rate,)), zero),
    "zi-negbin": lambda n, mu, phi, zero: _inflate(tails("negbin", n, (mu, phi)), zero),
}


def _gb2_density(x, a, b, p, q):
    return a / x * (x / b) ** (a * p) / (mp.beta(p, q) * (1 + (x / b) ** a) ** (p + q))


def _weibull_density(x, shape, scale):
    hazard = (x / scale) ** shape
    return shape / x * hazard * _from_hazard(hazard)[1]


DENSITIES = {
    "normal": mp.npdf,
    "lognormal": lambda x, mu, sigma: mp.npdf(mp.log(x), mu, sigma) / x,
    "exponential": lambda x, rate: rate * mp.exp(-rate * x),
    "gamma": lambda x, a, rate: (rate * x) ** a * mp.exp(-rate * x) / (x * mp.gamma(a)),
    "weibull": _weibull_density,
    "loglogistic": lambda x, shape, scale: _gb2_density(x, shape, scale, 1, 1),
    "pareto": lambda x, shape, minimum: shape / x * (minimum / x) ** shape,
    "lomax": lambda x, shape, scale: _gb2_density(x, 1, scale, 1, shape),
    "dagum": lambda x, a, b, p: _gb2_density(x, a, b, p, 1),
    "singh-maddala": lambda x, a, b, q: _gb2_density(x, a, b, 1, q),
    "gb2": _gb2_density,
}


@functools.lru_cache(maxsize=4096)
def tails(family, x, theta):
    if x == mp.inf or (family == "binomial" and x >= theta[1]):
        return mp.one, mp.zero
    start = {"normal": -mp.inf, "pareto": theta[-1]}.get(family, 0)
    if x < 0 if family in COUNT_FAMILIES else x <= start:
        return mp.zero, mp.one
    return TAILS[family](x, *theta)


def log_probability(family, theta, lo, hi):
    theta, lo, hi = tuple(map(mp.mpf, theta)), mp.mpf(lo), mp.mpf(hi)
    if family in COUNT_FAMILIES:
        lo -= 1
    elif lo == hi:
        return mp.log(DENSITIES[family](lo, *theta))
    below_lo, above_lo = tails(family, lo, theta)
    below_hi, above_hi = tails(family, hi, theta)
    if below_lo + above_hi < 0.5:
        return mp.log1p(-below_lo - above_hi)
    return mp.log(below_hi - below_lo if below_hi < above_lo else above_lo - above_hi)


def scales(family, theta):
    """The natural step of each free parameter: itself, or the spread for a location."""
    if family in ("normal", "lognormal"):
        return [theta[1], theta[1]]
    if family == "binomial":  # like a location: its effect on a bin grows with the trials
        p, trials = theta
        return [min(p, (p * (1 - p) / trials) ** 0.5)]
    return list(theta[:1] if family == "pareto" else theta)


def scaled_gradient(family, theta, lo, hi):
    """The derivative by each free parameter, times its entry in `scales`."""

    def moved(index, step):
        point = [mp.mpf(value) + step * (i == index) for i, value in enumerate(theta)]
        return log_probability(family, point, lo, hi)

    return [
        (moved(index, STEP * scale) - moved(index, 0)) / STEP
        for index, scale in enumerate(scales(family, theta))
    ]
