// The standard normal. Stan's normal_lcdf and std_normal_lcdf only approximate their gradients.

/** Signed tail at z: erfc while it cannot underflow, then the asymptotic series of Mills' ratio. */
real standard_normal_tail(real z) {
  if (abs(z) < 25) {
    return z < 0 ? log(0.5 * erfc(z * -sqrt(0.5))) : -log(0.5 * erfc(z * sqrt(0.5)));
  }
  real r = inv_square(z);
  real series = r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r * (1 - 11 * r)))));
  real depth = 0.5 * (square(z) + log(2 * pi())) + log(abs(z)) - log1m(series);
  return z < 0 ? -depth : depth;
}

real standard_normal_log_density(real z) {
  return -0.5 * (square(z) + log(2 * pi()));
}

/** Log probability from z to z + width where that is under 5% of the tail: a Hermite series. */
real narrow_normal_bin(real z, real width) {
  real middle = z + width / 2;
  real m = square(middle);
  real h = square(width / 2);
  real sixth = ((m - 15) * m + 45) * m - 15;
  real series = h / 6 * (m - 1 + h / 20 * ((m - 6) * m + 3 + h / 42 * sixth));
  return standard_normal_log_density(middle) + log(width) + log1p(series);
}
