// P(X > x) = (1 + x / scale)^-shape.
vector lomax_bins(data vector lo, data vector hi, real shape, real scale) {
  vector[rows(lo)] log_p;
  for (k in 1:rows(lo)) {
    if (misses_support(lo[k], hi[k], 0)) {
      log_p[k] = negative_infinity();
      continue;
    }
    real shifted = scale + fmax(lo[k], 0);
    log_p[k] = -shape * log1p(fmax(lo[k], 0) / scale);
    if (lo[k] == hi[k]) log_p[k] += log(shape / shifted);
    else if (!is_inf(hi[k])) {
      log_p[k] += log1m_exp(-shape * log1p((hi[k] - fmax(lo[k], 0)) / shifted));
    }
  }
  return log_p;
}
