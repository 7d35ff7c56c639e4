// Importance sampling inside a program. With `effort` over 0 a program has no parameters. Each of
// its draws is one of several tries, picked in proportion to their weights, and carries their
// mean weight as log_weight + log_offset. So few draws need writing, and their weights vary little.

/**
 * A multivariate Student t, whose tails keep the weights bounded.
 *
 * @param D Its dimension. It has twice as many degrees of freedom, and two more.
 */
vector student_rng(int D) {
  return to_vector(normal_rng(zeros_vector(D), sqrt((2 * D + 2) / chi_square_rng(2 * D + 2))));
}

/** @param u A draw of student_rng */
real student_log_density(vector u) {
  real df = 2 * rows(u) + 2;
  real power = (df + rows(u)) / 2;
  return lgamma(power) - lgamma(df / 2) - rows(u) * log(df * pi()) / 2
         - power * log1p(dot_self(u) / df);
}

/**
 * Log weights in which a try that could not be evaluated counts for nothing.
 *
 * @param log_ratio The log of the posterior over the proposal, for each try
 */
vector usable(vector log_ratio) {
  vector[rows(log_ratio)] kept = log_ratio;
  for (i in 1:rows(kept)) {
    if (!(abs(kept[i]) < 1e300)) kept[i] = -1e300;
  }
  return kept;
}

/**
 * How many tries give a mean weight whose variance is a fifth of its square, at an effort of 1.
 *
 * @param log_ratio As in usable
 * @param effort Multiplies the number
 */
int tries_for(vector log_ratio, int effort) {
  real variance = rows(log_ratio) * dot_self(softmax(usable(log_ratio))) - 1;
  int tries = 1;
  while (tries < 5 * variance && tries < 24) tries += 1;
  return effort * tries;
}

/**
 * One step of reservoir sampling.
 *
 * @param log_total The log weight of the tries so far
 * @param log_weight That of the new try
 * @return The new total, and whether to keep the new try
 */
tuple(real, int) weigh_rng(real log_total, real log_weight) {
  if (!(abs(log_weight) < 1e300)) return (log_total, 0);
  if (is_inf(log_total)) return (log_weight, 1);
  real total = log_sum_exp(log_total, log_weight);
  return (total, uniform_rng(0, 1) < exp(log_weight - total));
}

/**
 * Levels for choose_by.
 *
 * @param log_chance The log probability of each choice
 * @return The cumulative probabilities, then the middle of the likeliest choice's stretch
 */
vector choice_levels(vector log_chance) {
  vector[rows(log_chance)] reached = cumulative_sum(exp(log_chance));
  int best = sort_indices_desc(log_chance)[1];
  return append_row(reached / max(reached), reached[best] - exp(log_chance[best]) / 2);
}

/**
 * A discrete choice as a function of a standard normal, in which 0 gives the likeliest. NUTS stays
 * exact across the steps that this makes in a density; only its adaptation must be off.
 *
 * @param z The standard normal
 * @param levels From choice_levels
 */
int choose_by(real z, data vector levels) {
  real level = Phi(z) - 0.5 + levels[rows(levels)];
  level += (level < 0) - (level >= 1);
  int choice = 1;
  while (levels[choice] <= level && levels[choice] < 1) choice += 1;
  return choice;
}
