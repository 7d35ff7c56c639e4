// Exposes log_bin_probs for many tables at once. Table t is the next bins[t] entries of lo and hi.
functions {
  #include families/dispatch.stan
}
data {
  int T;
  int N;
  array[T] int family;
  array[T] int bins;
  array[T] vector[4] theta;
  vector[N] lo;
  vector[N] hi;
  int<lower=0, upper=1> differentiate;
}
transformed data {
  array[T] int last = cumulative_sum(bins);
}
parameters {
  // Zero in the tests. Each bin has its own, so one gradient holds the gradient of every bin.
  array[N * differentiate] vector[4] shift;
}
model {
  for (t in 1:T * differentiate) {
    int before = last[t] - bins[t];
    for (k in 1:bins[t]) {
      real one = log_bin_probs(family[t], lo[before + 1:last[t]], hi[before + 1:last[t]],
                               theta[t] + shift[before + k])[k];
      if (!is_inf(one)) target += one;
    }
  }
}
generated quantities {
  vector[N] log_p;
  for (t in 1:T) {
    int first = last[t] - bins[t] + 1;
    log_p[first:last[t]] = log_bin_probs(family[t], lo[first:last[t]], hi[first:last[t]], theta[t]);
  }
}
